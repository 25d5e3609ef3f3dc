#include "runtime/device/cache_lines.h"

#include <algorithm>
#include <cstdint>

#include "runtime/device/vector_units.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace opbench::device {
namespace {

template <typename Instruction>
void on_each_line(const void* begin, std::size_t bytes, std::size_t line, Instruction instruction) {
  const auto* const first = static_cast<const char*>(begin);
  const char* at = first - reinterpret_cast<std::uintptr_t>(first) % line;
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t piece = std::min(bytes - done, bytes_between_exercises);
    for (done += piece; at < first + done; at += line) instruction(at);
    keep_vector_units_on(piece);
  }
}

}  // namespace

#if defined(__x86_64__)

std::string_view eviction_instruction() {
  // cpuid traps in a virtual machine, so it is asked once.
  static const bool optimised = [] {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_CLFLUSHOPT);
  }();
  return optimised ? "clflushopt" : "clflush";
}

void evict_lines(const void* begin, std::size_t bytes) {
  constexpr std::size_t line = 64;
  if (eviction_instruction() == "clflushopt")
    on_each_line(begin, bytes, line, [](const char* at) { asm volatile("clflushopt %0" : : "m"(*at)); });
  else
    on_each_line(begin, bytes, line, [](const char* at) { asm volatile("clflush %0" : : "m"(*at)); });
  asm volatile("mfence" : : : "memory");
}

#elif defined(__aarch64__)

std::string_view eviction_instruction() { return "dc civac"; }

void evict_lines(const void* begin, std::size_t bytes) {
  static const std::size_t line = [] {
    std::uint64_t cache_type = 0;
    asm volatile("mrs %0, ctr_el0" : "=r"(cache_type));
    return std::size_t{4} << ((cache_type >> 16) & 0xf);  // DminLine: the log of the shortest line's words.
  }();
  on_each_line(begin, bytes, line, [](const char* at) {
    asm volatile("dc civac, %0" : : "r"(at) : "memory");
  });
  asm volatile("dsb sy" : : : "memory");
}

#else

std::string_view eviction_instruction() { return {}; }

void evict_lines(const void*, std::size_t) {}

#endif

}  // namespace opbench::device
