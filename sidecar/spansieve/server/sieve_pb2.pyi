from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Reply(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REPLY_ALL: _ClassVar[Reply]
    REPLY_STRUCTURE: _ClassVar[Reply]
    REPLY_NONE: _ClassVar[Reply]
REPLY_ALL: Reply
REPLY_STRUCTURE: Reply
REPLY_NONE: Reply

class ProcessRequest(_message.Message):
    __slots__ = ("otlp", "reply")
    OTLP_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    otlp: bytes
    reply: Reply
    def __init__(self, otlp: _Optional[bytes] = ..., reply: _Optional[_Union[Reply, str]] = ...) -> None: ...

class ProcessResponse(_message.Message):
    __slots__ = ("otlp", "rejected", "error_message")
    OTLP_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    ERROR_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    otlp: bytes
    rejected: int
    error_message: str
    def __init__(self, otlp: _Optional[bytes] = ..., rejected: _Optional[int] = ..., error_message: _Optional[str] = ...) -> None: ...
