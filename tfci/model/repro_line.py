"""The repro line: a Recipe as one word that survives logs, chats and shells."""

import base64
import re
import zlib
from contextlib import suppress

from msgspec.structs import replace

from tfci.model.recipe import Recipe
from tfci.util import codec

LINE_FORMAT = 1
WORD = re.compile(rb"tfci([0-9]{1,3})\.([\w-]{24,100000})")
MAX_WORD_LENGTH = 4000  # a terminal cuts a pasted line at 4096
_MAX_UNPACKED_MB = 4

# Part of format 1: zlib needs exactly these bytes to read a word.
_COMMON_TEXT = (
    b'"submodules":[{"path":"changes":[{"path":"kind":"untracked"modified"limits":{"memory":'
    b'"gpus":"all"timeout":"limit_hit":"passed_env":{"CI":"true"TFCI_BAZEL_COMMON_ARGS":"--config'
    b'"TFCI_DOCKER_ENABLE":"TFCI_DOCKER_IMAGE":"TFCI_DOCKER_ARGS":"overrides":{"pins":["sha256:'
    b'"image":"remote_uses":["cache_writes","event_upload","execution"],"artifacts":"passed"host"'
    b'{"id":"","job":"command","steps":[{"name":"test","run":""}],"envs":["py311","linux_x86"],'
    b'"variables_hash":"","date":"202","source":{"remote":"https://github.com/.git","branch":"main"'
    b',"commit":"","parents":[""],"commit_time":17,"tree":""},"sandbox":{"kind":"docker",'
    b'"platform":"linux/amd64"},"paths":{"checkout":"<checkout>","home":"<home>","search":'
    b'"<PATH>"},"hardware":{"architecture":"x86_64","memory":,"free_disk":},"failed_only":[{"call":'
    b'1,"command":"test","patterns":["-//...","//"]}],"outcome":{"status":"failed","step":"",'
    b'"exit_code":3,"how":"","tests":[{"label":"//_test","how":""}],"test_count":1}}'
)


def line_of(recipe: Recipe) -> str:
    word = pack(recipe)
    if len(word) > MAX_WORD_LENGTH:  # as with many submodules
        bare = recipe.source.edited(lambda path, it: replace(it, refs=None) if path else it)
        if bare != recipe.source:
            recipe = replace(recipe, source=bare, omitted=(*recipe.omitted, "submodules' refs"))
            word = pack(recipe)
    for name in ("failed_only", "inputs", "passed_env", "overrides", "steps"):
        if len(word) > MAX_WORD_LENGTH and getattr(recipe, name):
            emptied = {name: getattr(Recipe(), name), "omitted": (*recipe.omitted, name)}
            recipe = replace(recipe, **emptied)
            word = pack(recipe)
    return f"tfci repro {word}"


def pack(recipe: Recipe) -> str:
    packer = zlib.compressobj(9, zdict=_COMMON_TEXT)
    data = packer.compress(codec.to_shortest_json(recipe).encode()) + packer.flush()
    return f"tfci{LINE_FORMAT}.{base64.urlsafe_b64encode(data).decode().rstrip('=')}"


def recipe_in(text: bytes) -> Recipe:
    return codec.decode(Recipe, codec.parse(text))


def inflate(word: "re.Match[bytes]") -> bytes:
    """What a match of WORD holds. This and `recipe_in` raise ValueError."""
    if int(word[1]) > LINE_FORMAT:
        raise ValueError(f"its format, {int(word[1])}, needs a newer tfci")
    # zlib knows where it ends, so what follows in a binary file does no harm.
    letters = word[2] + b"A" * (-len(word[2]) % 4)
    unpacker = zlib.decompressobj(zdict=_COMMON_TEXT)
    with suppress(zlib.error):
        text = unpacker.decompress(base64.urlsafe_b64decode(letters), _MAX_UNPACKED_MB << 20)
        if unpacker.eof:
            return text
        if len(text) == _MAX_UNPACKED_MB << 20:
            raise ValueError(f"it holds over {_MAX_UNPACKED_MB} MB")
    raise ValueError("it is cut short or damaged")
