#include "runtime/device/vector_units.h"

#include <ATen/Version.h>

namespace opbench::device {
namespace {

thread_local std::size_t bytes_since_exercise = 0;

// Eight independent multiply-adds of zeros, twenty times. That takes 40 ns. Fewer count as light use, which
// is not enough for a matrix product.
#define OPBENCH_MULTIPLY_ADDS(REGISTER)                                                                   \
  asm volatile("vzeroall; .rept 20; .irp n, 1, 2, 3, 4, 5, 6, 7, 8; vfmadd231ps " REGISTER "0, " REGISTER \
               "0, " REGISTER "\\n; .endr; .endr; vzeroupper" ::                                          \
                   : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9",      \
                     "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15")

/// By libtorch's choice of registers, so that ATEN_CPU_CAPABILITY holds here too.
void exercise_vector_units() {
#if defined(__x86_64__)
  static const std::string capability = at::get_cpu_capability();
  if (capability == "AVX512") OPBENCH_MULTIPLY_ADDS("%%zmm");
  if (capability == "AVX2") OPBENCH_MULTIPLY_ADDS("%%ymm");
#endif
}

#undef OPBENCH_MULTIPLY_ADDS

}  // namespace

void begin_pause() { bytes_since_exercise = 0; }

void keep_vector_units_on(std::size_t bytes) {
  bytes_since_exercise += bytes;
  if (bytes_since_exercise < bytes_between_exercises) return;
  bytes_since_exercise = 0;
  exercise_vector_units();
}

}  // namespace opbench::device
