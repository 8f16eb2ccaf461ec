"""What one line of a log says about a failure. The patterns follow the usual tools' words."""

import re
from typing import Literal

LineKind = Literal[
    "progress",  # what a passing run prints too
    "tally",  # that something failed, with neither a name nor a reason
    "name",  # what failed, without the reason
    "error",  # a reason
    "complaint",  # perhaps a reason
    "frame",  # of a stack trace
    "aside",  # a warning, or a command that is echoed
    "other",
]

_MAKE = r"g?make(\[\d+\])?: "
_CTEST = r"(\d+/\d+ +)?Test +#\d+:.*"


def _any_of(*patterns: str, flags: int = 0) -> "re.Pattern[str]":
    return re.compile("|".join(f"(?:{each})" for each in patterns), flags)


_PROGRESS = _any_of(
    r"\W*$|(INFO|DEBUG)\b|(ok|PASS|SKIP|\?|Doc-tests)(\s|$)|[✓√○]|[.FEsxX]+$",
    r"\[ *(RUN|OK|PASSED|SKIPPED|INFO|DEBUG|-+|=+) *\]|Note: Google Test",  # gtest, Maven
    r"\[ *\d+%\]|\[[\d,]+ ?/ ?[\d,]+\]|-- [A-Z]|ninja: (Entering|no work)",  # CMake, Bazel
    rf"{_MAKE}(Entering|Leaving|Nothing|'.*' is up)",
    r"(Loading|Analyzing|Computing main repo mapping):|Use --verbose_failures",  # Bazel
    rf'{_CTEST} Passed|Start +\d+:|Total Test time|Use "--rerun-failed|Output from these',
    r"The following tests (FAILED|did not run)|Errors while running CTest",
    r"--- (PASS|SKIP)|=== [A-Z]+ |goroutine \d+ \[",  # Go
    r".* \.\.\. (ok|ignored|skipped.*)$|failures:$|stack backtrace:|note: run with",  # Cargo
    r"\S+ (PASSED|SKIPPED|XFAIL)\b|.*\[ *\d+%\]$|Requirement already satisfied",  # pytest, pip
    r"[=-]+ (test session|FAILURES|ERRORS|short test|warnings summ|Captured|generated xml|Docs:)",
    r"Traceback \(most|During handling of|The above exception",
    r"(Time|Snapshots):|Ran all test suites",  # jest
    r"(\[ERROR\] *)?(For more information|\.\.\. \d+ more$)",
    r"\[ERROR\] *($|->|To see the|Re-run|\[Help|Please refer)",  # Maven
)
_TALLY = _any_of(
    r"(FAIL|FAILED|BUILD FAILED|BUILD FAILURE|Failed|Error|ERROR|error)\W*($| in \d)",
    r"\d+ errors?( generated\.)?$|compilation terminated",
    r"(=+ )?\d+ (failed|passed|errors?|skipped|deselected)(,| in \d|$)|!+ (stopping|Interrupted)",
    r"FAILED \((failures|errors)=|Ran \d+ tests? in",  # unittest
    r"\d+% tests passed|\[ +FAILED +\] \d+ tests?,|\d+ FAILED TESTS?",  # ctest, gtest
    r"(Test Suites|Tests):|(\[\w+\] )?Tests run:|\d+ tests? completed|DONE \d+",
    r"test result:|Summary \[|error: (test (run )?failed|could not compile|aborting due to)",
    rf"{_MAKE}(\*\*\* Waiting|Target .* not remade)|ninja: build stopped",
    r"Executed \d+ out of|(ERROR|FAILED): Build did NOT",  # Bazel
    r"npm (ERR!|error) (A complete log|Lifecycle|Test failed)",
)
_NAME = _any_of(
    rf"{_MAKE}\*\*\* \[.*\] Error \d+$|FAILED: \S+ *$|exit (status|code) \d+$",
    r"--- FAIL:|FAIL:?\s+(\[.*\] )?\S+(\s+[\d(\[].*)?$",  # Go, jest, unittest
    r"(FAILED|ERROR) \S+::(\S+|.*\]|.* - .*\.\.\.)$",  # pytest
    r"\S+::\S+ (FAILED|ERROR)|_{3,} .* _{3,}$",  # pytest
    r"\[ +FAILED +\]|test \S+ \.\.\. FAILED|---- \S+ std\w+ ----|[●✕]",  # gtest, Cargo, jest
    rf"{_CTEST}\*\*\*Failed|\d+ - .* \(Failed\)$",
    r"(//|@)\S+\s+(FAILED|NO STATUS)",  # Bazel
)
_FRAME = _any_of(
    r'at \S.*[:(].*[\w)]$|File ".*", line \d+',  # Java, JavaScript, Python
    r"#\d+ +0x|\d+: +(0x\w+ - )?[\w<]\S*::",  # sanitizers, Rust
    r"\S+\.go:\d+( \+0x\w+)?$|([\w./-]+\.[\w.()*]+|panic)\([^()]*\)$|created by \S+",
)
_ASIDE = _any_of(
    r"\++ |.*\(ignored\)$|.*\bretrying\b",
    r"(\S+: ?)?(\[?warn(ing)?\]?|\w*Warning|note|hint)\b(?!.*(Sanitizer|DATA RACE))",
    r"(\S*[/-])?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+|nvcc|ar|javac|rustc) ",
    flags=re.IGNORECASE,
)
_AT_WORK = _any_of(
    r"(build|compil|download|collect|install|uninstall|runn|start|fetch|check|test|link)ing\b",
    r"(clean|updat|prepar|resolv|us|obtain|creat|generat|configur|remov|unpack|wait|sett)ing\b",
    r"(locking|blocking|finished|done|fresh|successfully|collected|downloaded|installed)\b",
    r".*(\.\.\.|…)$|(platform|rootdir:|configfile:|plugins:|cachedir:|Test project) ",
    flags=re.IGNORECASE,
)
_ERROR_WORDS = (
    r"errors?|err!|fatal|fail|failed|failure|panic|panicked|assert\w*|expected|mismatch(ed)?"
    r"|aborted|killed|segmentation fault|not found|no such file|undefined (reference|symbol)"
    r"|permission denied|not ok|data race|no rule to make"
)
_ERROR = _any_of(
    rf"(?<![\w/.-])({_ERROR_WORDS})(?![\w/-]|\.\w)",  # and not part of a path or an option
    r"\w(Error|Exception|Failure|Sanitizer)(:|$| at )|\bgot\b.*\bwant|\bwant.*\bgot\b",
    r"^(?-i:E)\s|^> {3}|\*\*\*[ a-z]",  # pytest's lines, and those of make and ctest
    r"^\S+\.\w+:\d+(:\d+)?:(\s|$)",  # as compilers and linters name a place
    flags=re.IGNORECASE,
)
_COMPLAINT = _any_of(
    r"\b(cannot|unable to|not|no \w+|too \w+|out of|timed out|timeout|must|should|would)\b|n't\b",
    r"\b(refused|denied|unresolved|undefined|invalid|illegal|missing|unknown|unexpected\w*)\b",
    r"\b(wrong|bad|differs?|conflicts?|corrupt\w*|broken|exceed\w*|below|crash\w*)\b",
    r"\b(exception|fails|failing|failures)\b",
    flags=re.IGNORECASE,
)
_NONE_OF_THEM = re.compile(
    r"(?i)\b(0|no|without) (errors?|fail\w*)\b(?![:=])|\b(errors?|fail\w*)[:=] ?0\b"
)
_FROM_THE_START: dict[LineKind, "re.Pattern[str]"] = {
    "progress": _PROGRESS,
    "tally": _TALLY,
    "name": _NAME,
    "frame": _FRAME,
    "aside": _ASIDE,
}


def kind_of(line: str) -> LineKind:
    line = line.strip()
    for kind, pattern in _FROM_THE_START.items():
        if pattern.match(line):
            return kind
    line = _NONE_OF_THEM.sub("", line)
    if _ERROR.search(line):
        return "error"
    if _COMPLAINT.search(line):
        return "complaint"
    return "progress" if _AT_WORK.match(line) else "other"
