"""The kinds of input and the integrations. No other module of the core names any of them."""

from tfci.inputs.downloads import DownloadsKind
from tfci.inputs.image import ImageKind
from tfci.inputs.layout import LayoutKind
from tfci.inputs.limits import LimitsKind
from tfci.inputs.needed import NeededKind
from tfci.inputs.process import ProcessKind
from tfci.inputs.refs import RefsKind
from tfci.inputs.release import DateKind, ReleaseKind
from tfci.inputs.services import ServicesKind
from tfci.inputs.source import SourceKind
from tfci.inputs.steps import StepsKind
from tfci.inputs.toolchain import ToolchainKind
from tfci.inputs.variables import VariablesKind
from tfci.integrations.bazel.integration import Bazel
from tfci.integrations.imported.integration import ImportedKind
from tfci.integrations.reports.integration import Reports
from tfci.integrations.tensorflow.integration import TensorFlow

INTEGRATIONS = (Bazel(), Reports(), TensorFlow(), ImportedKind())
BUILD_SERVER = Bazel.server
# A trial takes its factors in this order, so the steps come before their limits.
INPUT_KINDS = (
    *(SourceKind(), VariablesKind(), StepsKind(), ReleaseKind(), NeededKind(), RefsKind()),
    *(*INTEGRATIONS, ImageKind(), ToolchainKind(), LimitsKind(), DateKind()),
    *(LayoutKind(), ProcessKind(), DownloadsKind(), ServicesKind()),
)
# The fields of a Plan that are in no kind, each with the reason.
NOT_INPUTS = {
    "warnings": "they describe the Plan, and no step sees them",
    "replay": "a replay is compared as the run that it repeats, and is never reused or published",
    "repeated": "it only turns a cache of test results off",
    "fresh": "it only removes what earlier runs left, which no record holds",
}
