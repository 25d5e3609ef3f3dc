#include "trace/link/link.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "text/error.h"
#include "text/plural.h"
#include "text/strings.h"
#include "trace/link/sequence_search.h"

namespace opbench::trace {
namespace {

/// Two records of one run have next to no operators whose id leads to an event of another name.
constexpr double most_clashes = 0.01;

/// Numbers names so that a node's and its event's are equal. Kineto rewrites some characters of a label.
class SharedNames {
 public:
  SharedNames(const ExecutionTrace& trace, const Timeline& timeline)
      : of_node_(renumber(trace.names)), of_span_(renumber(timeline.names)) {}

  NameId operator()(const Node& node) const { return of_node_[node.name]; }
  NameId operator()(const Span& span) const { return of_span_[span.name]; }

 private:
  std::vector<NameId> renumber(const Names& names) {
    std::vector<NameId> numbers;
    for (NameId id = 0; id < names.size(); ++id) {
      std::string name = names[id];
      std::ranges::replace(name, '"', '\'');
      std::ranges::replace(name, '\\', '/');
      std::erase_if(name, [](unsigned char c) { return c < ' '; });
      numbers.push_back(shared_.add(name));
    }
    return numbers;
  }

  Names shared_;
  std::vector<NameId> of_node_, of_span_;
};

bool can_have_event(const Node& node) {
  return node.record_function != 0 && node.kind >= NodeKind::op && node.kind <= NodeKind::label;
}

/// Returns how many operators found an event of their id but of another name.
std::int64_t link_by_ids(const ExecutionTrace& trace, const Timeline& timeline, const SharedNames& name,
                         Link& link) {
  std::unordered_map<std::int64_t, Index> events;
  for (Index i = 0; i < std::ssize(timeline.spans); ++i) {
    if (timeline.spans[i].is_call()) events.emplace(timeline.spans[i].id, i);
  }
  std::int64_t clashes = 0;
  for (std::size_t i = 0; i < trace.nodes.size(); ++i) {
    const Node& node = trace.nodes[i];
    const auto event = events.find(node.record_function);
    if (!can_have_event(node) || event == events.end()) continue;
    if (name(node) == name(timeline.spans[event->second])) {
      link.span_of[i] = event->second;
    } else {
      clashes += node.kind == NodeKind::op;
    }
  }
  return clashes;
}

/// Links each thread's nodes to a run of events of the same names on one thread.
class SequenceLinker {
 public:
  SequenceLinker(const ExecutionTrace& trace, const Timeline& timeline, const SharedNames& name, Link& link)
      : trace_(trace),
        spans_(timeline.spans),
        name_(name),
        link_(link),
        taken_(spans_.size()),
        events_(timeline.threads.size()) {
    for (Index i = 0; i < std::ssize(spans_); ++i) {
      if (spans_[i].is_call()) events_[spans_[i].thread].push_back(i);
    }
    for (auto& thread : events_) {
      std::ranges::sort(thread, {}, [&](Index i) { return std::pair(spans_[i].external_id, i); });
    }
  }

  void link_threads(std::optional<std::int64_t> occurrence) {
    std::map<std::int64_t, std::vector<Index>> by_thread;
    for (Index i = 0; i < std::ssize(trace_.nodes); ++i) {
      if (can_have_event(trace_.nodes[i])) by_thread[trace_.nodes[i].thread].push_back(i);
    }
    std::map<Index, std::vector<Index>*> by_start;
    for (auto& [thread, nodes] : by_thread) by_start[nodes.front()] = &nodes;
    bool first = true;
    for (const auto& [start, thread] : by_start) {
      std::vector<Index>& nodes = *thread;
      std::ranges::sort(nodes, {}, [&](Index i) { return std::pair(trace_.nodes[i].record_function, i); });
      std::vector<Candidate> fits = fits_of(nodes, Search::exact);
      if (fits.empty()) {
        // A label that was open when one recording started or stopped is in the other file only.
        std::erase_if(nodes, [&](Index i) { return trace_.nodes[i].kind != NodeKind::op; });
        fits = fits_of(nodes, Search::exact);
      }
      // An operator that threw has an event and no node.
      if (fits.empty()) fits = fits_of(nodes, Search::loose);
      if (fits.empty()) continue;
      const Candidate* fit = first ? first_choice(nodes, fits, occurrence) : same_step(start, fits);
      first = false;
      for (std::size_t i = 0; fit != nullptr && i < nodes.size(); ++i) {
        link_.span_of[nodes[i]] = fit->events[i];
        taken_[fit->events[i]] = true;
      }
    }
  }

 private:
  enum class Search { exact, loose };

  /// The first of a run of events in `candidates_`.
  struct Candidate {
    const Index* events;
  };

  /// In order of time. Events of names that the nodes lack are passed over.
  std::vector<Candidate> fits_of(const std::vector<Index>& nodes, Search search) {
    std::vector<Candidate> fits;
    if (nodes.empty()) return fits;
    std::vector<NameId> wanted;
    wanted.reserve(nodes.size());
    for (const Index i : nodes) wanted.push_back(name_(trace_.nodes[i]));
    const std::set<NameId> known(wanted.begin(), wanted.end());
    candidates_.assign(events_.size(), {});
    for (std::size_t thread = 0; thread < events_.size(); ++thread) {
      std::vector<NameId> names;
      for (const Index i : events_[thread]) {
        if (taken_[i] || !known.contains(name_(spans_[i]))) continue;
        candidates_[thread].push_back(i);
        names.push_back(name_(spans_[i]));
      }
      if (search == Search::exact) {
        for (const std::size_t place : exact_places(wanted, names))
          fits.push_back({&candidates_[thread][place]});
        continue;
      }
      for (const auto& places : loose_places(wanted, names)) {
        std::vector<Index>& run = candidates_.emplace_back();
        for (const std::size_t place : places) run.push_back(candidates_[thread][place]);
        fits.push_back({run.data()});
      }
    }
    std::ranges::sort(
        fits, {}, [&](const Candidate& fit) { return std::pair(spans_[*fit.events].start, *fit.events); });
    return fits;
  }

  const Candidate* first_choice(const std::vector<Index>& nodes, const std::vector<Candidate>& fits,
                                std::optional<std::int64_t> occurrence) {
    // The two counters agree until a second thread draws on them.
    const auto agreeing =
        std::ranges::find(fits, trace_.nodes[nodes.front()].record_function,
                          [&](const Candidate& fit) { return spans_[*fit.events].external_id; });
    link_.occurrences = std::ssize(fits);
    link_.occurrence = occurrence.value_or(agreeing == fits.end() ? 1 : agreeing - fits.begin() + 1);
    return link_.occurrence <= link_.occurrences ? &fits[link_.occurrence - 1] : nullptr;
  }

  /// The first fit after the event of the latest node that began before this thread's first.
  const Candidate* same_step(Index first_node, const std::vector<Candidate>& fits) const {
    Nanoseconds earliest = Nanoseconds::min();
    for (Index i = 0; i < first_node; ++i) {
      if (link_.span_of[i] != none) earliest = std::max(earliest, spans_[link_.span_of[i]].start);
    }
    const auto fit =
        std::ranges::find_if(fits, [&](const Candidate& f) { return spans_[*f.events].start >= earliest; });
    return fit == fits.end() ? nullptr : &*fit;
  }

  const ExecutionTrace& trace_;
  const std::vector<Span>& spans_;
  const SharedNames& name_;
  Link& link_;
  std::vector<bool> taken_;
  std::vector<std::vector<Index>> events_;     ///< By thread.
  std::deque<std::vector<Index>> candidates_;  ///< By thread, and then the runs that loose fits pick out.
};

/// Why the traces do not look like two records of one run.
std::vector<std::string> doubts(const ExecutionTrace& trace, const Timeline& timeline, const Link& link,
                                std::int64_t clashes) {
  std::vector<std::string> reasons;
  std::set<std::string> processes;
  for (const Span& span : timeline.spans) {
    if (span.is_call()) processes.insert(timeline.threads[span.thread].process);
  }
  processes.erase("CPU functions");  // The legacy profiler names no process.
  if (trace.process && !processes.empty() && !processes.contains(std::to_string(*trace.process))) {
    reasons.push_back(
        fmt::format("their process ids differ ({} and {})", *trace.process, text::join(processes, ", ")));
  }
  if (static_cast<double>(clashes) > most_clashes * static_cast<double>(link.ops))
    reasons.push_back(fmt::format("{} an id with an event of another name",
                                  text::counted(clashes, "operator shares", "operators share")));
  if (link.matched == 0 && link.ops > 0) reasons.emplace_back("no operator has an event");
  return reasons;
}

}  // namespace

Index Link::owner_of(const Timeline& timeline, const Span& span) const {
  Index at = span.parent;
  // An operator with no node belongs to a step that the execution trace does not cover.
  while (at != none && node_of[at] == none && timeline.spans[at].kind == SpanKind::label)
    at = timeline.spans[at].parent;
  return at == none ? none : node_of[at];
}

Link link(const ExecutionTrace& trace, const Timeline& timeline, const LinkOptions& options) {
  Link link{.span_of = std::vector<Index>(trace.nodes.size(), none),
            .node_of = std::vector<Index>(timeline.spans.size(), none)};
  link.by_ids =
      std::ranges::any_of(timeline.spans, [](const Span& span) { return span.is_call() && span.id != 0; });
  const SharedNames names(trace, timeline);
  std::int64_t clashes = 0;
  if (link.by_ids) {
    clashes = link_by_ids(trace, timeline, names, link);
  } else {
    SequenceLinker(trace, timeline, names, link).link_threads(options.occurrence);
  }
  if (options.occurrence > link.occurrences) {
    throw InputError(fmt::format("--occurrence {}: the number of places where the execution trace fits is {}",
                                 *options.occurrence, link.occurrences));
  }
  for (std::size_t i = 0; i < trace.nodes.size(); ++i) {
    if (link.span_of[i] != none) link.node_of[link.span_of[i]] = static_cast<Index>(i);
    link.ops += trace.nodes[i].kind == NodeKind::op;
    link.matched += trace.nodes[i].kind == NodeKind::op && link.span_of[i] != none;
  }
  for (Index i = 0; i < std::ssize(timeline.spans); ++i) {
    if (!timeline.spans[i].on_gpu()) continue;
    ++link.gpu_events;
    if (const Index owner = link.owner_of(timeline, timeline.spans[i]); owner != none)
      link.gpu_owners[i] = owner;
  }

  const std::string rate = fmt::format("{} of {} operators match", link.matched, link.ops);
  if (const auto reasons = doubts(trace, timeline, link, clashes); !reasons.empty()) {
    const std::string verdict = fmt::format("{}: the two traces look like different, unrelated runs: {}; {}",
                                            trace.file, text::join(reasons, "; "), rate);
    if (!options.force) throw InputError(verdict + ". Give --force to link them anyway");
    link.warnings.push_back(verdict);
  } else if (link.matched < link.ops) {
    link.warnings.push_back(fmt::format("only {}. The traces may cover different steps", rate));
  }
  if (link.occurrences > 1 && !options.occurrence) {
    link.warnings.push_back(
        fmt::format("the execution trace fits the Kineto trace at {} places. Times are from number {}; "
                    "--occurrence chooses another",
                    link.occurrences, link.occurrence));
  }
  return link;
}

report::Table link_table(const Link& link) {
  const report::Cell rate =
      link.ops > 0 ? report::Cell(static_cast<double>(link.matched) / static_cast<double>(link.ops))
                   : report::Cell();
  return {{{"ops", "operators"},
           {"matched", "matched"},
           {"match_rate", "match rate", report::Unit::fraction},
           {"method", "matched by"},
           {"occurrence", "occurrence"},
           {"occurrences", "out of"},
           {"gpu_events", "GPU events"},
           {"gpu_events_linked", "under a node"}},
          {{link.ops, link.matched, rate, std::string(link.by_ids ? "record function id" : "name sequence"),
            link.occurrence, link.occurrences, link.gpu_events, std::ssize(link.gpu_owners)}}};
}

}  // namespace opbench::trace
