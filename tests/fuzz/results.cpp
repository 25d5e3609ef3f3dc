// A libFuzzer target for result files, as trend reads them. Any input must give a history or an InputError.
#include <spdlog/spdlog.h>
#include <sys/mman.h>

#include <cstdint>
#include <fstream>
#include <string>

#include "text/error.h"
#include "trend/changes.h"
#include "trend/history.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace opbench;
  spdlog::set_level(spdlog::level::off);
  static const std::string in_memory = "/proc/self/fd/" + std::to_string(memfd_create("results", 0));
  std::ofstream(in_memory, std::ios::binary) << std::string(data, data + size);
  try {
    const trend::History history = trend::read_history({in_memory}, protocol::Clock::automatic);
    trend::find_changes(history.series, 0.02);
    for (const trend::Track& track : history.tracks) spec::describe(track.subject.config);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
