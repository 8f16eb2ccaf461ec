#include "median.h"

#include <algorithm>

double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  const auto count = values.size();
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
