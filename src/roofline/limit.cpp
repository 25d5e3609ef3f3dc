#include "roofline/limit.h"

#include <algorithm>

namespace opbench::roofline {

std::optional<Limit> limit_of(const protocol::PassMeasurement& pass, Ceilings& ceilings) {
  if (!(pass.bytes || pass.flops) || pass.matrix_dtype == "mixed") return std::nullopt;
  Limit limit;
  Seconds computing{};
  if (pass.flops) {
    // Only matrix units are faster, or slower, in 16 bits. Other kernels convert to float32.
    limit.dtype = pass.matrix_dtype.value_or("float32");
    limit.flops_per_second = ceilings.flops_per_second(*limit.dtype);
    if (!limit.flops_per_second) return std::nullopt;
    computing = Seconds(pass.unmasked_flops.value_or(*pass.flops) / *limit.flops_per_second);
  }
  // A config may state FLOPs alone, and its bytes do not say how many are read.
  Seconds moving{};
  if (pass.bytes) {
    // Memory that is both read and written takes its room in a cache once.
    const Rates bandwidth = ceilings.bandwidth(*pass.bytes - pass.bytes_in_place.value_or(0));
    if (bandwidth.bytes_read <= 0) return std::nullopt;
    // Reading alone can be slower than reading and writing at once.
    moving =
        Seconds(std::max(*pass.bytes / bandwidth.bytes, pass.bytes_read.value_or(0) / bandwidth.bytes_read));
    limit.bytes_per_second = *pass.bytes / moving.count();
  }
  limit.bound = computing > moving ? Resource::compute : Resource::memory;
  limit.limit_ms = Milliseconds(std::max(computing, moving)).count();
  return limit;
}

}  // namespace opbench::roofline
