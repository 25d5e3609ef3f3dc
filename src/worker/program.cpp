#include "worker/program.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "os/process.h"
#include "protocol/channel.h"
#include "protocol/version.h"
#include "runtime/python/interpreter.h"
#include "worker/copies.h"
#include "worker/server.h"

namespace opbench::worker {
namespace {

int serve_parent() {
  if (fcntl(os::Process::channel_number, F_SETFD, FD_CLOEXEC) != 0) {
    std::cerr << "opbench-worker --serve is for opbench to start. A wrapper must leave descriptor 3 open\n";
    return 2;
  }
  protocol::Channel channel{os::Descriptor(os::Process::channel_number)};
  Server server;
  const auto receive = [&] {
    const python::Unlocked while_waiting;
    return channel.fill();
  };
  while (receive()) {
    while (const auto line = channel.take_line()) channel.send(to_line(server.answer(*line)));
  }
  return 0;
}

int run_batch(const std::string& path) {
  std::ifstream batch(path);
  Server server;
  int requests = 0, failures = 0;
  for (std::string line; std::getline(batch, line);) {
    const Json answer = server.answer(line);
    std::cout << to_line(answer) << '\n' << std::flush;
    ++requests;
    if (!answer.contains("failure")) continue;
    const auto failure = answer["failure"].get<protocol::Failure>();
    std::cerr << path << ':' << requests << ": " << failure.message << '\n';
    if (failure.fatal) return requests == 1 ? 2 : 1;
    ++failures;
  }
  if (requests == 0) std::cerr << path << " is missing or empty. opbench --emit-batch writes a batch\n";
  return requests == 0 ? 2 : failures > 0;
}

}  // namespace

int run_program(int argc, char** argv) {
  // Its parent may be a wrapper or a profiler, which dies with opbench in turn.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const std::string argument = argc == 2 ? argv[1] : "-";
  if (argument == "--serve") return serve_parent();
  if (argument == "--copies") return serve_copies(serve_parent);
  if (!argument.starts_with('-')) return run_batch(argument);
  if (argument == "--version") {
    std::cout << "opbench-worker " << release << " (" << commit << ")\n";
    return 0;
  }
  std::cerr
      << "Usage: opbench-worker BATCH\nRuns a file that opbench --emit-batch wrote, and prints each reply.\n";
  return argument == "--help" || argument == "-h" ? 0 : 2;
}

}  // namespace opbench::worker
