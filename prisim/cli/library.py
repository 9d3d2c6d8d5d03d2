def enroll() -> None:
    raise NotImplementedError


def identify() -> None:
    raise NotImplementedError
