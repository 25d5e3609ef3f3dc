// Chooses the program that a worker is.
//
// A *prefix* is a build folder or an installation. It may have bin/opbench-worker, the lib/libopbench.so
// behind it, and under share/opbench the Python sources and the name of its default Python. Native cases run
// in the prefix's own worker, and no Python is started for them. For anything else, python/opbench/_native.py
// is run by the chosen Python, and finds or builds the prefix that fits that Python's PyTorch.

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include "client/worker.h"
#include "os/interrupt.h"
#include "os/process.h"
#include "spec/case/python_name.h"
#include "text/error.h"
#include "text/strings.h"

namespace opbench::client {
namespace {

namespace fs = std::filesystem;

constexpr auto python_sources = "share/opbench/source/python/opbench";

fs::path prefix_of(const fs::path& program) { return fs::canonical(program).parent_path().parent_path(); }

/// Links are kept, since a Python finds its virtual environment by the path that started it.
std::optional<fs::path> executable(const fs::path& name) {
  auto found = os::find_program(name);
  if (!found) found = os::find_program("." / name);
  return found ? std::optional(fs::absolute(*found)) : std::nullopt;
}

/// `name` may also be the folder of an environment, which is often called "env", as a program on PATH is.
fs::path named_python(const fs::path& name) {
  if (const auto inside = executable(name / "bin/python")) return *inside;
  if (const auto found = executable(name)) return *found;
  throw InputError(fmt::format("the Python {} is missing or not executable. Check its path", name.string()));
}

std::optional<fs::path> recorded_python(const fs::path& prefix) {
  std::string line;
  std::getline(std::ifstream(prefix / "share/opbench/python.txt"), line);
  return executable((prefix / line).lexically_normal());
}

fs::path default_python(const fs::path& prefix) {
  if (const char* name = std::getenv("OPBENCH_PYTHON"); name && *name) return named_python(name);
  if (const auto recorded = recorded_python(prefix)) return *recorded;
  if (const auto on_path = executable("python3")) return *on_path;
  throw InputError("this needs a Python that has PyTorch, and none is on PATH. Name one with --python");
}

/// Runs _native.py, logs its progress as it comes, and gives the folder that it prints.
fs::path run_finder(const os::Command& command) {
  constexpr std::string_view progress_mark = "opbench: ";
  os::Process finder(command);
  std::string unread, complaint;
  fs::path folder;
  std::optional<os::Ending> ending;
  try {
    while (!ending) {
      ending = finder.wait(unread, os::Deadline(Milliseconds(200)));
      if (ending) unread += '\n';
      for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
        const std::string line = unread.substr(0, end);
        if (line.starts_with(progress_mark)) {
          // A build is under way, and its compilers must be told if this program is to stop.
          os::catch_interrupts();
          spdlog::info("{}", line.substr(progress_mark.size()));
          continue;
        }
        if (line.starts_with('/')) folder = line;
        complaint += line + '\n';
      }
    }
  } catch (const os::Interrupted&) {
    // Ninja keeps its compilers in process groups of their own, and stops them only if it is not killed.
    finder.signal(SIGTERM);
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    throw;
  }
  if (ending->ok() && !folder.empty()) return folder;
  if (ending->code == 2 && !text::trim(complaint).empty())
    throw InputError(std::string(text::trim(complaint)));
  throw InputError(
      std::string(text::trim(fmt::format("{} does not act as Python 3.10 or later does: it {}\n{}",
                                         command.argv[0], ending->describe(), complaint))));
}

/// Every worker of a run comes from one answer, also if PyTorch or opbench is edited meanwhile.
fs::path find_prefix(const os::Command& command) {
  static std::mutex mutex;
  static std::map<std::pair<std::vector<std::string>, std::vector<std::string>>, fs::path> answers;
  const std::lock_guard lock(mutex);
  fs::path& answer = answers[{command.argv, command.environment}];
  try {
    if (answer.empty()) answer = run_finder(command);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  return answer;
}

}  // namespace

std::vector<std::string> WorkerOptions::command() const {
  if (std::error_code absent; fs::is_socket(program, absent)) return {program};
  const bool in_python = hosted || std::ranges::any_of(setup.libraries, spec::is_python_file);
  const bool named = !program.empty();
  const auto worker = executable(named ? program : os::own_program().replace_filename("opbench-worker"));
  if (named && !worker)
    throw InputError(
        fmt::format("the worker {} is missing or not executable. Check its path", program.string()));
  if (worker && !in_python && python.empty()) return {*worker};

  const fs::path own = prefix_of(os::own_program()), prefix = named ? prefix_of(*worker) : own;
  // A script that wraps a worker is its own judge of Python.
  if (named && python.empty() && !exists(prefix / "lib/libopbench.so")) return {*worker};
  const fs::path sources = (exists(prefix / python_sources) ? prefix : own) / python_sources;
  if (!exists(sources))
    throw InputError(fmt::format("{} is missing. Install opbench whole, or name a worker with --worker",
                                 sources.string()));
  const auto workers_own = named ? recorded_python(prefix) : std::nullopt;
  const fs::path interpreter = !python.empty() ? named_python(python)
                               : workers_own   ? *workers_own
                                               : default_python(own);
  const fs::path found =
      find_prefix({.argv = {interpreter, sources / "_native.py", named ? "--only" : "--prefer", prefix},
                   .environment = environment});
  if (in_python) return {interpreter, sources / "_worker.py", found / "lib"};
  return {found / "bin/opbench-worker"};
}

}  // namespace opbench::client
