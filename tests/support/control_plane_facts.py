"""What the probe would find of a control plane on a blank host."""


def blank():
    return {}
