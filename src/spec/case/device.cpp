#include "spec/case/device.h"

#include <algorithm>

#include "text/error.h"
#include "text/strings.h"
#include "text/suggest.h"

namespace opbench::spec {

std::string device_type(const std::string& device) {
  const std::vector<std::string> types{"cpu", "cuda", "hip", "rocm"};
  const auto type = text::lower(device.substr(0, device.find(':')));
  if (std::ranges::count(types, type) == 0) {
    throw InputError(text::concat("unknown device \"", device,
                                  "\": use cpu, cuda or cuda:N (also hip, rocm).",
                                  text::did_you_mean(type, types)));
  }
  return type == "cpu" ? "cpu" : "cuda";
}

}  // namespace opbench::spec
