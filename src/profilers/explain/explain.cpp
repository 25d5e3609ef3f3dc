#include <fmt/format.h>

#include <ostream>

#include "profilers/after_timing.h"
#include "profilers/explain/call_tree.h"
#include "profilers/profiles.h"

namespace opbench::profilers {
namespace {

class Explainer : public AfterTiming {
 public:
  Explainer(bool backtrace, std::ostream& out) : AfterTiming("explain"), backtrace_(backtrace), out_(out) {}

 private:
  void get_ready(client::Worker& worker) override { check_kineto(worker, std::nullopt); }

  void run(client::Worker& worker, const std::vector<spec::Case>& cases) override {
    for (const auto& c : cases) {
      try {
        explain(c, worker.ask(protocol::Explain{{c, run_options().settings, 2, 5}, backtrace_}));
      } catch (const client::RequestError& error) {
        fail({&c, 1}, fmt::format("--explain: {}: {}", sweep::full_id(c), error.what()));
      }
    }
  }

  void explain(const spec::Case& c, const protocol::Explanation& explanation) {
    for (const auto pass : protocol::all_passes) {
      const auto tree = call_tree(explanation, pass);
      if (!tree) continue;
      file().write(
          {{"key", c.key}, {"case", sweep::full_id(c)}, {"pass", pass}, {"explain", tree->children}});
      out_ << fmt::format("{}  {}  {}, under the profiler\n{}\n", sweep::full_id(c), spec::describe(c.config),
                          name_of(pass), draw(*tree))
           << std::flush;
    }
  }

  bool backtrace_;
  std::ostream& out_;
};

}  // namespace

std::unique_ptr<sweep::FollowUp> explain_calls(bool backtrace, std::ostream& out) {
  return std::make_unique<Explainer>(backtrace, out);
}

}  // namespace opbench::profilers
