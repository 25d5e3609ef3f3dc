#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <fstream>

#include "os/scratch_folder.h"
#include "profilers/after_timing.h"
#include "profilers/profiles.h"
#include "profilers/traces/joined_trace.h"
#include "results/reader.h"
#include "trace/read/load.h"

namespace opbench::profilers {
namespace {

/// Both traces of a run, in a scratch folder until they are whole.
struct TraceFiles {
  os::ScratchFolder folder;
  std::filesystem::path execution_path = folder.path() / "execution.json",
                        kineto_path = folder.path() / "kineto.json";
  os::Output execution_file{execution_path, os::Existing::replace},
      kineto_file{kineto_path, os::Existing::replace};
  IdShift records;
  JoinedExecutionTrace execution{execution_file.stream(), records};
  JoinedKinetoTrace kineto{kineto_file.stream(), records};
  std::int64_t last_pid = 0;
};

class TraceRecorder : public AfterTiming {
 public:
  explicit TraceRecorder(TraceOptions options) : AfterTiming("traces"), options_(std::move(options)) {}

 private:
  void get_ready(client::Worker& worker) override {
    if (options_.kineto) check_kineto(worker, options_.cupti);
  }

  void run(client::Worker& worker, const std::vector<spec::Case>& cases) override {
    TraceFiles recording;
    try {
      for (const auto& c : cases) record(worker, c, recording);
    } catch (const os::WriteError&) {
      throw;
    } catch (...) {
      save(recording, false);
      throw;
    }
    save(recording, true);
  }

  void record(client::Worker& worker, const spec::Case& c, TraceFiles& recording) {
    const os::ScratchFolder parts;
    const protocol::Capture request{
        .calls = calls_of(c, 1, 1),
        .execution_trace = options_.eg || options_.et ? parts.path() / "execution.json" : "",
        .kineto_trace = options_.kineto ? parts.path() / "kineto.json" : "",
        .cupti = options_.cupti};
    try {
      const std::int64_t pid = worker.ask(request);
      const trace::LoadOptions whole{.keep_json = true, .keep_kineto_json = true};
      std::optional<trace::ExecutionTrace> execution;
      std::optional<trace::Timeline> kineto;
      if (options_.eg || options_.et) execution = trace::load_execution_trace(request.execution_trace, whole);
      if (options_.kineto) kineto = trace::load_kineto_trace(request.kineto_trace, whole);
      if (const auto last = std::exchange(recording.last_pid, pid); last != 0 && last != pid)
        recording.records.restart();
      if (execution) recording.execution.add(*execution);
      if (kineto) recording.kineto.add(*kineto, pid);
    } catch (const client::RequestError& error) {
      fail({&c, 1}, fmt::format("{} is left out of the traces: {}", sweep::full_id(c), error.what()));
    } catch (const InputError& error) {
      fail({&c, 1}, fmt::format("{} is left out of the traces: libtorch wrote a broken trace: {}",
                                sweep::full_id(c), error.what()));
    }
  }

  void save(TraceFiles& recording, bool whole) {
    recording.execution.finish();
    recording.kineto.finish();
    recording.execution_file.commit();
    recording.kineto_file.commit();
    if (options_.eg) publish(recording.execution_path, "eg", whole);
    if (options_.et) publish(recording.execution_path, "et", whole);
    if (options_.kineto) publish(recording.kineto_path, "trace", whole);
  }

  /// The last such trace that the result file names.
  std::optional<std::filesystem::path> earlier_trace(const std::string& kind) const {
    std::optional<std::filesystem::path> path;
    const auto note = [&](const Json& line) {
      if (const auto named = line.find(kind + "_file"); named != line.end() && named->is_string())
        path = file().path().parent_path() / std::filesystem::path(named->get<std::string>()).filename();
    };
    if (is_regular_file(file().path())) results::scan(file().path(), {.other = note});
    return path;
  }

  /// A resumed run records the earlier cases again, so its trace replaces theirs. Any other file takes
  /// --force.
  void publish(const std::filesystem::path& trace, const std::string& kind, bool whole) {
    const auto& destination = run_options().destination;
    const auto earlier = destination.resume ? earlier_trace(kind) : std::nullopt;
    auto path = earlier.value_or(file().sibling("_" + kind + ".json"));
    if (!whole && earlier && exists(path)) return;
    const bool replaces = earlier || (destination.force && !destination.append);
    for (int number = 2; !replaces && exists(path); ++number)
      path = file().sibling(fmt::format("_{}_{}.json", number, kind));
    // Named first, so that a resume after a kill takes this name again.
    os::Output output(path, os::Existing::replace);
    file().write({{kind + "_file", path.string()}});
    std::ifstream whole_trace(trace, std::ios::binary);
    std::copy(std::istreambuf_iterator<char>(whole_trace), {},
              std::ostreambuf_iterator<char>(output.stream()));
    output.commit();
    spdlog::info("wrote {}{}", path.string(), whole ? "" : ", which lacks cases");
  }

  TraceOptions options_;
};

}  // namespace

std::unique_ptr<sweep::FollowUp> record_traces(const TraceOptions& options) {
  return std::make_unique<TraceRecorder>(options);
}

}  // namespace opbench::profilers
