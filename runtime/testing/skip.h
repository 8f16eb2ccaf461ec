#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

namespace runtime {

// Bazel has no exit code for a skip. The test's XML report says so, and tfci records that.
[[noreturn]] inline void Skip(const std::string& reason) {
  std::printf("SKIPPED: %s\n", reason.c_str());
  const char* path = std::getenv("XML_OUTPUT_FILE");
  FILE* report = path ? std::fopen(path, "w") : nullptr;
  if (!report) std::exit(77);  // what Automake and CTest take for a skip
  std::fprintf(report,
               "<testsuites><testsuite name='all' tests='1' skipped='1'><testcase name='all'>"
               "<skipped><![CDATA[%s]]></skipped></testcase></testsuite></testsuites>\n",
               reason.c_str());
  std::exit(std::fclose(report) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace runtime
