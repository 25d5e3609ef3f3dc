#include "text/units.h"

#include <cmath>
#include <iomanip>
#include <sstream>
#include <utility>

namespace opbench::text {
namespace {

/// `units` pairs each unit with how many of it make the next.
std::string scaled(double value, std::initializer_list<std::pair<const char*, double>> units) {
  const auto* unit = units.begin();
  while (unit + 1 != units.end() && std::abs(value) >= unit->second - 0.5) value /= (unit++)->second;
  const double size = std::abs(value);
  std::ostringstream out;
  out << std::fixed << std::setprecision(size >= 99.95 || size == 0 ? 0 : (size >= 9.995 ? 1 : 2)) << value
      << ' ' << unit->first;
  return out.str();
}

}  // namespace

std::string duration(Milliseconds time) {
  return scaled(time.count() * 1e6,
                {{"ns", 1e3}, {"µs", 1e3}, {"ms", 1e3}, {"s", 60}, {"min", 60}, {"h", 0}});
}

std::string bytes(double count) {
  if (std::abs(count) < 1024) return std::to_string(std::lround(count)) + " B";
  return scaled(count / 1024, {{"KiB", 1024}, {"MiB", 1024}, {"GiB", 1024}, {"TiB", 0}});
}

std::string rate(double per_second, std::string_view unit) {
  return scaled(per_second, {{"", 1e3}, {"k", 1e3}, {"M", 1e3}, {"G", 1e3}, {"T", 1e3}, {"P", 0}})
      .append(unit);
}

}  // namespace opbench::text
