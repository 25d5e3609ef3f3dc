#include "worker/session/mapped_constants.h"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

namespace opbench::worker {
namespace {

__attribute__((no_sanitize("address"))) void touch_read_only_data(const dl_phdr_info& library) {
  // Anything larger is a GPU's code.
  constexpr std::size_t largest = 128 << 20;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    // The first segment holds only the loader's tables.
    if (segment.p_type != PT_LOAD || segment.p_flags != PF_R || segment.p_vaddr == 0 ||
        segment.p_filesz > largest)
      continue;
    const std::uintptr_t begin = library.dlpi_addr + segment.p_vaddr;
    for (std::uintptr_t at = begin - begin % page; at < begin + segment.p_filesz; at += page) [[maybe_unused]]
      const char byte = *reinterpret_cast<const volatile char*>(at);  // NOLINT(performance-no-int-to-ptr)
  }
}

}  // namespace

void map_constants(const std::vector<std::string>& libraries) {
  std::vector<std::string> names{"libtorch_cpu.", "libsleef."};
  for (const auto& library : libraries) names.push_back(std::filesystem::path(library).filename());
  const auto visit = [](dl_phdr_info* library, std::size_t, void* wanted) {
    const std::string name = std::filesystem::path(library->dlpi_name).filename();
    const auto is_it = [&](const std::string& start) { return name.starts_with(start); };
    if (std::ranges::any_of(*static_cast<std::vector<std::string>*>(wanted), is_it))
      touch_read_only_data(*library);
    return 0;
  };
  dl_iterate_phdr(visit, &names);
}

}  // namespace opbench::worker
