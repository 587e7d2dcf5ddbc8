"""Finding an object in images: a frozen backbone, and a small locator that is trained on its features."""
