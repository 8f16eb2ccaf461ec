#pragma once

#include <vector>

// `values` must not be empty.
double Median(std::vector<double> values);
