"""The paper's convolutional network, and our aids to training it."""
