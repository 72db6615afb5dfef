"""The float definitions of the features. The firmware is tested against them."""
