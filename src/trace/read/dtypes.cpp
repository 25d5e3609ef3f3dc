#include "trace/read/dtypes.h"

#include <string>
#include <utility>

namespace opbench::trace {

const spec::Dtype* recorded_dtype(std::string_view spelling) {
  constexpr std::pair<std::string_view, std::string_view> compilers_names[] = {
      {"long int", "int64"},
      {"long long", "int64"},
      {"long long int", "int64"},
      {"__int64", "int64"},
      {"short int", "int16"},
      {"signed char", "int8"},
      {"unsigned char", "uint8"},
      {"unsigned short", "uint16"},
      {"short unsigned int", "uint16"},
      {"unsigned int", "uint32"},
      {"unsigned long", "uint64"},
      {"long unsigned int", "uint64"},
      {"unsigned long long", "uint64"},
      {"long long unsigned int", "uint64"},
      {"unsigned __int64", "uint64"},
      {"complex<Half>", "complex32"},
      {"complex<float>", "complex64"},
      {"complex<double>", "complex128"}};
  std::string name(spelling);
  for (const std::string_view noise : {"struct ", "c10::"}) {
    for (std::size_t at = name.find(noise); at != std::string::npos; at = name.find(noise))
      name.erase(at, noise.size());
  }
  for (const auto& [written, meaning] : compilers_names) {
    if (name == written) return spec::find_dtype(meaning);
  }
  return spec::find_dtype(name);
}

}  // namespace opbench::trace
