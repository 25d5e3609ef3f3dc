#include "numerics/referee.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "os/interrupt.h"
#include "spec/case/python_name.h"
#include "text/strings.h"

namespace opbench::numerics {
namespace {

/// The baseline cannot be run, so nothing can be held to it. That is no fault of the others.
struct NoBaseline : std::runtime_error {
  using runtime_error::runtime_error;
};

std::string name_of_calls(std::size_t side, const spec::Case& c, protocol::Pass pass) {
  return text::concat(side, '/', c.key, '/', name_of(pass));
}

/// A regular expression that matches this text alone.
std::string exactly(std::string_view text) {
  std::string pattern = "^";
  for (const char c : text) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern + '$';
}

}  // namespace

Referee::Referee(CheckOptions options, std::span<const client::WorkerOptions> sides)
    : options_(std::move(options)), baseline_(sides.front()) {
  // One worker alone times a baseline and its variants.
  const auto others = sides.subspan(sides.size() > 1 ? 1 : 0);
  std::ranges::copy_if(
      baseline_.setup.libraries, std::back_inserter(shared_), [&](const std::string& library) {
        return std::ranges::any_of(
            others, [&](const auto& side) { return std::ranges::count(side.setup.libraries, library) > 0; });
      });
}

std::optional<protocol::SpotChecks> Referee::spot_checks(const spec::Case& c) {
  return kept_.for_a_run(name_of_calls(0, c, protocol::Pass::forward));
}

bool Referee::has_spot_checks(const spec::Case& c) const {
  return !kept_.read(name_of_calls(0, c, protocol::Pass::forward)).empty();
}

std::optional<protocol::SpotChecks> Referee::spot_checks(std::size_t side, const spec::Case& c,
                                                         protocol::Pass pass) {
  return kept_.for_an_allocation(name_of_calls(side, c, pass));
}

client::Worker& Referee::process(const std::string& device, const Libraries& libraries) {
  client::WorkerOptions options = baseline_;
  options.setup.device = device;
  options.setup.libraries = libraries;
  return processes_.try_emplace({std::this_thread::get_id(), device, libraries}, options).first->second;
}

// Loading a library runs its code, which can replace any kernel, and --load gives it to all sides. Nothing
// says which libraries a baseline needs, so it is tried with none of them, then with each alone, then with
// all.
std::pair<CaseInWorker, Evaluated> Referee::run_apart(const spec::Case& baseline, const Trial& first,
                                                      const std::string& device) {
  std::vector<Libraries> choices{{}};
  if (const auto known = needed_.find(baseline.op_name); known != needed_.end()) choices = {known->second};
  for (const std::string& library : shared_) choices.push_back({library});
  if (shared_.size() > 1) choices.push_back(shared_);
  std::string why;
  for (const Libraries& chosen : choices) {
    Libraries libraries = baseline_.setup.libraries;
    std::erase_if(libraries, [&](const std::string& library) {
      return std::ranges::count(shared_, library) > std::ranges::count(chosen, library);
    });
    try {
      const CaseInWorker runner{process(device, libraries), baseline};
      Evaluated own = runner.run(first);
      if (needed_.insert_or_assign(baseline.op_name, chosen).second && !chosen.empty()) {
        spdlog::info("the reference of {} needs {}, and so is not apart from any other code in there",
                     baseline.op_name, fmt::join(chosen, ", "));
      }
      return {runner, std::move(own)};
    } catch (const client::RequestError& error) {
      if (lacked_room(error)) throw;
      why = error.what();
    } catch (const InputError& error) {
      // A library may not load without another. With all of them, the process itself cannot start.
      if (libraries == baseline_.setup.libraries) throw;
      why = error.what();
    }
  }
  throw NoBaseline("the baseline fails: " + text::first_line(why));
}

Checked Referee::check(const spec::Case& baseline, const Subject& subject,
                       const protocol::Settings& settings) {
  spec::Case eager = baseline;
  eager.settings.compile.reset();
  // A side that has a config of its own is chosen by its baseline's id.
  return hear(subject, subject.c.variant ? subject.c : baseline, [&] {
    auto [runner, own] = run_apart(eager, {settings}, subject.worker.options().setup.device);
    return Standard(Standard::Kind::baseline, runner, std::move(own), {settings}, subject.worker);
  });
}

Checked Referee::check_alone(const Subject& subject, const protocol::Settings& settings,
                             const Evaluated& first) {
  const auto& libraries = baseline_.setup.libraries;
  const bool foreign = !libraries.empty() || spec::python_name(subject.c.op_name);
  return hear(subject, subject.c, [&] {
    return Standard(foreign ? Standard::Kind::itself : Standard::Kind::same_process,
                    {foreign ? process("cpu", libraries) : subject.worker, subject.c}, first, {settings},
                    subject.worker);
  });
}

Checked Referee::hear(const Subject& subject, const spec::Case& chosen,
                      const std::function<Standard()>& make_standard) {
  constexpr std::array passes{protocol::Pass::forward, protocol::Pass::backward};
  Suspect suspect{{subject.worker, subject.c}};
  for (const auto pass : passes)
    std::ranges::move(kept_.read(name_of_calls(subject.side, subject.c, pass)),
                      std::back_inserter(suspect.kept));
  Checked found;
  try {
    Standard standard = make_standard();
    found = check_against(standard, suspect, options_.tolerance);
  } catch (const os::Interrupted&) {
    throw;
  } catch (const NoBaseline& error) {
    found.check.reason = error.what();
  } catch (const std::exception& error) {
    found.error = *error.what() != '\0' ? error.what() : "no reason was given";
  }
  for (const auto pass : passes) {
    for (std::size_t side = 0; side <= subject.side; ++side)
      kept_.discard(name_of_calls(side, subject.c, pass));
  }
  // A worker behind a socket is a caller's own process, which no later command can reach.
  std::error_code absent;
  if (found.check.verdict != CheckOutcome::mismatch || is_socket(baseline_.program, absent)) return found;
  std::vector<std::string> words = options_.command;
  words.push_back("--filter=" + exactly(results::full_id(chosen)));
  words.insert(words.end(), found.rerun_flags.begin(), found.rerun_flags.end());
  found.check.rerun = text::shell_command(words);
  return found;
}

}  // namespace opbench::numerics
