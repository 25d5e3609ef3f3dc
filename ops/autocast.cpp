#include "ops/autocast.h"

#include <c10/util/ScopeExit.h>

// From ATen/autocast_mode.h, which includes every operator's header and would double this folder's compile.
namespace at::autocast {
TORCH_API bool is_autocast_enabled(c10::DeviceType device_type);
TORCH_API void set_autocast_enabled(c10::DeviceType device_type, bool enabled);
TORCH_API c10::ScalarType get_autocast_dtype(c10::DeviceType device_type);
TORCH_API void set_autocast_dtype(c10::DeviceType device_type, c10::ScalarType dtype);
TORCH_API void clear_cache();
TORCH_API int increment_nesting();
TORCH_API int decrement_nesting();
}  // namespace at::autocast

namespace opbench::ops {

std::optional<c10::ScalarType> autocast_dtype(const spec::Case& c, const BuildOptions& options) {
  using spec::Autocast;
  const Autocast wanted = c.settings.autocast.value_or(Autocast::off);
  if (wanted == Autocast::off || options.reference) return std::nullopt;
  const bool bfloat16 = wanted == Autocast::on ? options.device.is_cpu() : wanted == Autocast::bfloat16;
  return bfloat16 ? c10::kBFloat16 : c10::kHalf;
}

void add_autocast(const spec::Case& c, const BuildOptions& options, Workload& workload) {
  const auto wanted = autocast_dtype(c, options);
  if (!wanted) return;
  const c10::ScalarType dtype = *wanted;
  for (auto* call : {&workload.call, &workload.eager_call}) {
    if (!*call) continue;
    *call = [plain = std::move(*call), device = options.device.type(), dtype](Stack& stack) {
      using namespace at::autocast;
      const auto leave = c10::make_scope_exit(
          [device, was_enabled = is_autocast_enabled(device), had_dtype = get_autocast_dtype(device)] {
            if (decrement_nesting() == 0) clear_cache();
            set_autocast_enabled(device, was_enabled);
            set_autocast_dtype(device, had_dtype);
          });
      set_autocast_enabled(device, true);
      set_autocast_dtype(device, dtype);
      increment_nesting();
      plain(stack);
    };
  }
}

}  // namespace opbench::ops
