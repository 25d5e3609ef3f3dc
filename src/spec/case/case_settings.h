#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "text/json.h"

namespace opbench::spec {

/// `on` is the device's own choice: bfloat16 on a CPU, float16 on a GPU.
enum class Autocast { off, on, bfloat16, float16 };
/// The one backend that scaled_dot_product_attention may use. `automatic` leaves the choice to PyTorch.
enum class Attention { automatic, math, flash, efficient, cudnn };

/// Whether torch.compile wraps the operator.
struct Compile {
  bool on = false;
  std::string mode;  ///< Such as "max-autotune". Empty: the default mode.
  bool operator==(const Compile&) const = default;
};

/// The switches of PyTorch that a case sets for itself. One that is absent stays as the run's flags have it.
struct CaseSettings {
  std::optional<int> threads;
  std::optional<Autocast> autocast;
  std::optional<Compile> compile;
  std::optional<bool> tf32, mkldnn, cudnn;
  std::optional<Attention> sdpa;
  std::optional<bool> flush_denormal;

  bool operator==(const CaseSettings&) const = default;
  bool empty() const { return *this == CaseSettings{}; }
};

/// Configs, flags, keys, rows and reports all get the settings from this list. Keys depend on its order.
template <typename Visit>
void for_each_setting(const Visit& visit) {
  visit("threads", &CaseSettings::threads);
  visit("autocast", &CaseSettings::autocast);
  visit("compile", &CaseSettings::compile);
  visit("tf32", &CaseSettings::tf32);
  visit("mkldnn", &CaseSettings::mkldnn);
  visit("cudnn", &CaseSettings::cudnn);
  visit("sdpa", &CaseSettings::sdpa);
  visit("flush_denormal", &CaseSettings::flush_denormal);
}

/// Those that are given, each in one spelling.
void to_json(Json& json, const CaseSettings& settings);
/// Sets those that an object names, and leaves the others. Throws Fault.
void from_json(const Json& json, CaseSettings& settings);

/// Throws InputError for a setting that cannot take effect on this type of device, "cpu" or "cuda".
void check_device(const CaseSettings& settings, const std::string& device_type);

/// "threads=2 autocast=bfloat16". Empty if none is given.
std::string describe(const CaseSettings& settings);

}  // namespace opbench::spec
