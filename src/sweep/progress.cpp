#include "sweep/progress.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "report/tables/terminal.h"
#include "stats/summary.h"
#include "sweep/selection.h"

namespace opbench::sweep {
namespace {

/// The id with no byte that a terminal would act on.
std::string printable_id(const spec::Case& c) {
  auto id = full_id(c);
  std::ranges::replace_if(id, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  return id;
}

}  // namespace

Progress::Progress(std::uint64_t total)
    : total_(total), as_bar_(isatty(STDERR_FILENO) && spdlog::get_level() == spdlog::level::info) {}

Progress::~Progress() { clear(); }

bool Progress::is_due(std::chrono::milliseconds interval) {
  const auto now = std::chrono::steady_clock::now();
  if (now - shown_ < interval) return false;
  shown_ = now;
  return true;
}

std::string Progress::time_left() const {
  if (done_ == 0 || done_ >= total_) return "";
  const double cases_to_go = static_cast<double>(total_ - done_) / static_cast<double>(done_);
  const auto seconds =
      static_cast<long>(Seconds(std::chrono::steady_clock::now() - began_).count() * cases_to_go) + 1;
  return fmt::format(", {}:{:02}:{:02} left", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void Progress::starting(const spec::Case& c) {
  if (!as_bar_ || (!is_due(std::chrono::milliseconds(50)) && drawn_)) return;
  constexpr std::size_t width = 24;
  const std::size_t filled = width * done_ / std::max<std::uint64_t>(total_, 1);
  const auto line = fmt::format("[{:<{}}] {}/{}{}  {}", std::string(filled, '#'), width, done_, total_,
                                time_left(), printable_id(c));
  const std::size_t room = report::terminal_at(STDERR_FILENO).value_or(report::Terminal()).width;
  // The cursor goes back, so that anything else that is printed overwrites the bar.
  fmt::print(stderr, "\r{}\033[K\r", line.substr(0, room - 1));
  drawn_ = true;
}

void Progress::finished(const results::Row& row) {
  ++done_;
  if (results::is_failure(row.status)) {
    clear();
    spdlog::error("{} {}: {}", printable_id(row.subject), name_of(row.status), row.error);
    return;
  }
  const bool every_case = total_ <= 100 || spdlog::should_log(spdlog::level::debug);
  if (as_bar_ || !(every_case || done_ == total_ || is_due(std::chrono::seconds(2)))) return;
  const auto& samples = row.measurement.forward.samples();
  spdlog::info("[{}/{}] {} {}{}", done_, total_, printable_id(row.subject),
               samples.empty() ? name_of(row.status) : text::duration(Milliseconds(stats::median(samples))),
               time_left());
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace opbench::sweep
