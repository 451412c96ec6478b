"""Every stage, kit and method, through each interface, at three sizes."""
