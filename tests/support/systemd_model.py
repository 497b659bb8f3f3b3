"""systemd's two parsers as state machines, written apart from the collection's regular expressions."""

SPACE, NEWLINE = " \t\r\n", "\r\n"


def read_file(text, comments_continue=False):
    """Return the variables of an EnvironmentFile."""
    found, state, key, value, kept = {}, "line", "", "", 0
    characters = iter(text)
    for character in characters:
        if state == "line":
            if character not in SPACE:
                state, key, value, kept = "comment" if character in "#;" else "key", character, "", 0
        elif character in NEWLINE and state not in ("'", '"'):
            if state in ("gap", "bare"):
                found[key] = value[:kept]
            state = "line"
        elif state == "comment":
            if character == "\\" and comments_continue:
                next(characters, "")
        elif state == "key":
            state, key = ("gap", key.rstrip(SPACE)) if character == "=" else (state, key + character)
        elif character == state:
            state = "gap"
        elif state in ("'", '"'):
            if state == '"' and character == "\\":
                after = next(characters, "\n")
                character = after if after in '"\\$`' else "" if after == "\n" else "\\" + after
            value += character
            kept = len(value)
        elif state == "gap" and character in "'\"":
            state = character
        elif character == "\\":
            after = next(characters, "\n")
            state, value = "bare", value + ("" if after in NEWLINE else after)
            kept = len(value)
        elif state == "bare" or character not in SPACE:
            state, value = "bare", value + character
            kept = kept if character in SPACE else len(value)
    if state in ("gap", "bare", "'", '"'):
        found[key] = value[:kept]
    return found


def expand(value):
    """Return the arguments that `$VARIABLE` yields in ExecStart."""
    words, word, quote = [], None, None
    characters = iter(value)
    for character in characters:
        if character in SPACE and not quote:
            words, word = words if word is None else [*words, word], None
            continue
        word = word or ""
        if character == "\\":
            word += next(characters, "")
        elif character == quote:
            quote = None
        elif character in "'\"" and not quote:
            quote = character
        else:
            word += character
    return words if word is None else [*words, word]
