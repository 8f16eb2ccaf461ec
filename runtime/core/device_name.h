#pragma once

#include <string>

namespace runtime {

// A whole or partial name, such as "/job:localhost/replica:0/task:0/device:GPU:0", "/gpu:0" or
// "GPU:0". A part that it leaves open is empty.
struct DeviceName {
  // Throws if the text is malformed.
  explicit DeviceName(const std::string& text);

  bool IsWhole() const;
  bool Matches(const DeviceName& whole) const;

  std::string job, replica, task, type, index;
};

}  // namespace runtime
