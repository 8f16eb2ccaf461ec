// Usage: median_test EXPECTED VALUE...
#include "median.h"

#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) {
  std::vector<double> values;
  for (int i = 2; i < argc; ++i) values.push_back(std::atof(argv[i]));
  const double median = Median(values);
  std::cout << "expected " << argv[1] << ", got " << median << "\n";
  return median == std::atof(argv[1]) ? 0 : 1;
}
