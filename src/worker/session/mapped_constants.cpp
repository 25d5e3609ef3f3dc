#include "worker/session/mapped_constants.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>
#include <tuple>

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
    auto* const first = reinterpret_cast<char*>(begin - begin % page);  // NOLINT(performance-no-int-to-ptr)
    const std::size_t bytes = begin % page + segment.p_filesz;
    // Linux maps them in half the time from 5.14 on. The headers of older systems lack the name.
    constexpr int madv_populate_read = 22;
    if (madvise(first, bytes, madv_populate_read) == 0) continue;
    for (std::size_t at = 0; at < bytes; at += page) std::ignore = +static_cast<volatile char*>(first)[at];
  }
}

}  // namespace

void map_constants(const std::vector<std::string>& libraries) {
  std::vector<std::string> names{"libtorch_cpu.", "libsleef."};
  for (const auto& library : libraries) names.push_back(std::filesystem::path(library).filename());
  const auto visit = [](dl_phdr_info* library, std::size_t, void* wanted) {
    const std::string name = std::filesystem::path(library->dlpi_name).filename();
    const auto is_it = [&](const std::string& start) { return name.starts_with(start); };
    static std::set<std::string> mapped;
    if (std::ranges::any_of(*static_cast<std::vector<std::string>*>(wanted), is_it) &&
        mapped.insert(library->dlpi_name).second)
      touch_read_only_data(*library);
    return 0;
  };
  dl_iterate_phdr(visit, &names);
}

}  // namespace opbench::worker
