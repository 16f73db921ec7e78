from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class ProcessRequest(_message.Message):
    __slots__ = ("otlp",)
    OTLP_FIELD_NUMBER: _ClassVar[int]
    otlp: bytes
    def __init__(self, otlp: _Optional[bytes] = ...) -> None: ...

class ProcessResponse(_message.Message):
    __slots__ = ("otlp", "rejected", "error_message")
    OTLP_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    ERROR_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    otlp: bytes
    rejected: int
    error_message: str
    def __init__(self, otlp: _Optional[bytes] = ..., rejected: _Optional[int] = ..., error_message: _Optional[str] = ...) -> None: ...
