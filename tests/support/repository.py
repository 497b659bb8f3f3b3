"""The checkout as others get it: through Git."""

from labkit.paths import CHECKOUT
from labkit.shell import call


def publish(directory, part="."):
    """Commit the checkout as it stands to a new bare repository, and return its URL."""
    call("git", "init", "--quiet", "--bare", "--initial-branch=main", directory)
    git = ["git", f"--git-dir={directory}", f"--work-tree={CHECKOUT}", "-c", "commit.gpgSign=false"]
    call(*git, "add", "--all", part, cwd=CHECKOUT)
    call(*git, "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "--message=All", cwd=CHECKOUT)
    return directory.as_uri()
