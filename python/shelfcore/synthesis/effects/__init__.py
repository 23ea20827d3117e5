"""What a shop and a phone do to a picture, as small functions on images and points."""
