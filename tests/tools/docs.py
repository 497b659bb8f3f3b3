"""Writes every generated file. This is `make docs`."""

from tools import role_pages, schema, variables_page


def files():
    return {variables_page.PAGE: variables_page.page(), **role_pages.pages(), **schema.files()}


if __name__ == "__main__":
    for path, text in files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
