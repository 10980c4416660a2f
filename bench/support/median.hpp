#pragma once

#include <algorithm>
#include <vector>

namespace pgwhet::bench {

// Of an odd number of values.
inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace pgwhet::bench
