#include "runtime/core/device_name.h"

#include "runtime/core/error.h"

namespace runtime {
namespace {

// Removes and returns what comes before the first `separator`.
std::string Take(std::string& text, char separator) {
  const size_t end = text.find(separator);
  const std::string first = text.substr(0, end);
  text.erase(0, end == std::string::npos ? end : end + 1);
  return first;
}

bool IsNumber(const std::string& text) {
  return text.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

DeviceName::DeviceName(const std::string& text) {
  bool is_valid = true;
  std::string rest = text.substr(text.rfind('/', 0) == 0 ? 1 : 0);
  while (is_valid && !rest.empty()) {
    std::string value = Take(rest, '/');
    std::string key = Take(value, ':');
    is_valid = !key.empty() && !value.empty();
    if (key == "device") key = Take(value, ':');
    if (value == "*") value.clear();
    if (key == "job") {
      job = value;
    } else if (key == "replica") {
      replica = value;
    } else if (key == "task") {
      task = value;
    } else {
      type = key == "cpu" ? "CPU" : key == "gpu" ? "GPU" : key;
      index = value;
    }
  }
  if (!is_valid || !IsNumber(replica + task + index)) {
    throw InvalidArgument("'" + text + "' is not a device's name, such as /device:GPU:0");
  }
}

bool DeviceName::IsWhole() const {
  return !job.empty() && !replica.empty() && !task.empty() && !type.empty() && !index.empty();
}

bool DeviceName::Matches(const DeviceName& whole) const {
  const auto fits = [&](auto part) { return (this->*part).empty() || this->*part == whole.*part; };
  return fits(&DeviceName::job) && fits(&DeviceName::replica) && fits(&DeviceName::task) &&
         fits(&DeviceName::type) && fits(&DeviceName::index);
}

}  // namespace runtime
