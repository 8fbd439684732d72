class MoteError(Exception):
    """What mote raises. `code` is as in JavaScript, such as "INVALID_MODEL"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])
