"""The stand-in for a value that check mode cannot know: a pod CIDR, a token, a certificate."""

UNKNOWN = "(known after apply)"
