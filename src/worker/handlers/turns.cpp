#include "protocol/turns.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <random>

#include "runtime/inputs/shared_values.h"
#include "worker/handlers/handlers.h"
#include "worker/measure/measured_case.h"
#include "worker/session/retained_memory.h"
#include "worker/session/tlb.h"

namespace opbench::worker {
namespace {

/// Blocks of random sizes that shift what is allocated next. How tensors line up with each other in the
/// caches can be worth several percent, and without this a side would have the same luck every time.
class HeapPadding {
 public:
  explicit HeapPadding(std::uint64_t seed) : random_(seed) {}

  void add() {
    std::uniform_real_distribution<double> log_size(4, 17);
    for (int i = 0; i < 16; ++i) {
      blocks_.push_back(
          std::make_unique_for_overwrite<char[]>(static_cast<std::size_t>(std::exp2(log_size(random_)))));
    }
  }

 private:
  std::mt19937_64 random_;
  std::vector<std::unique_ptr<char[]>> blocks_;
};

/// The sides share a layout's seed, so they get the same values, and no allocation repeats another's.
std::uint64_t first_draw(const protocol::Stage& request) {
  constexpr std::uint64_t short_enough_to_type = 100'000'000;
  return request.layout % short_enough_to_type;
}

/// Gives the other side the whole TLB, which a GPU's kernels do not use.
void leave_core(const Session& session) {
  if (!session.device->asynchronous()) flush_own_tlb_entries();
}

struct StagedCase {
  StagedCase(const protocol::Stage& request, Session& session)
      : padding(request.layout),
        subject(request.subject, request.settings, session, request.spot_checks, [this] { padding.add(); }) {
    padding.add();
  }

  HeapPadding padding;
  MeasuredCase subject;
};

}  // namespace

void serve_turns(Handlers& handlers) {
  const auto slots = std::make_shared<std::map<std::size_t, StagedCase>>();
  handlers.on<protocol::Stage>([slots](const protocol::Stage& request, Session& session) {
    slots->erase(request.slot);
    inputs::share_values_in(request.shared_values);
    // Some physical pages are slower than others, and a worker that kept its own would keep that luck. A
    // GPU's pools stay while another slot's graphs may use a workspace in them.
    if (slots->empty()) session.device->release_memory();
    malloc_trim(0);
    scatter_tensors(request.layout);
    // What a kernel has kept from other cases would take the TLB from this one.
    if (std::exchange(session.staged_case, request.subject.key) != request.subject.key)
      scattered_tensors().forget();
    MeasuredCase& subject = slots->try_emplace(request.slot, request, session).first->second.subject;
    const protocol::Staged staged = subject.stage(request.pass, first_draw(request));
    leave_core(session);
    return staged;
  });
  handlers.on<protocol::Turn>([slots](const protocol::Turn& turn, Session& session) {
    const auto tensors = scattered_tensors().take_recent();
    if (turn.discarded == 0) std::ranges::for_each(tensors, load_tlb_entries);
    slots->at(turn.slot).subject.take(turn);
    leave_core(session);
    return true;
  });
  handlers.on<protocol::Collect>([slots](const protocol::Collect& request, Session&) {
    auto measurement = slots->at(request.slot).subject.collect();
    slots->erase(request.slot);
    return measurement;
  });
}

}  // namespace opbench::worker
