#include "report/pages/rank_chart.hpp"

#include <algorithm>

#include "report/svg.hpp"

namespace tutti {

std::string rank_chart(const RunReport& report) {
  constexpr std::string_view computing_colour = "#0072b2";
  constexpr std::string_view busiest_colour = "#8fc3e3";
  constexpr std::string_view waiting_colour = "#e69f00";
  constexpr std::string_view rest_colour = "#d5d9e0";
  // In pixels.
  constexpr double chart_width = 1140;
  constexpr double left = 70;
  constexpr double bottom = 260;
  constexpr double full_height = 210;
  constexpr std::size_t most_labels = 16;

  const std::vector<Computing>& groups = report.computing;
  const double longest = std::ranges::max(groups, {}, &Computing::most_seconds).most_seconds;
  const double whole = std::max({report.job_seconds, longest, 1e-9});
  const double width =
      std::min(120.0, (chart_width - left - 10) / static_cast<double>(groups.size()));
  const auto y_of = [&](double seconds) { return bottom - full_height * seconds / whole; };
  std::string body;
  for (const double seconds : {0.0, whole / 2, whole}) {
    body += svg::text(left - 8, y_of(seconds) + 4, format_seconds(seconds), R"(text-anchor="end")");
  }
  for (std::size_t nth = 0; nth < groups.size(); ++nth) {
    const Computing& group = groups[nth];
    const double x = left + width * static_cast<double>(nth);
    const std::string who = group.ranks == 1
                                ? fmt::format("rank {}", group.first_rank)
                                : fmt::format("ranks {}-{}", group.first_rank,
                                              std::int64_t{group.first_rank} + group.ranks - 1);
    const auto add_part = [&](double from, double to, std::string_view colour,
                              std::string_view what) {
      if (to > from) {
        body += svg::box(x, y_of(to), width, y_of(from) - y_of(to), colour,
                         fmt::format("{}: {} {}", who, format_seconds(to - from), what));
      }
    };
    add_part(0, group.mean_seconds, computing_colour, "computing");
    add_part(group.mean_seconds, group.most_seconds, busiest_colour, "more on the busiest of them");
    add_part(group.most_seconds, longest, waiting_colour, "waiting for the busiest rank");
    add_part(longest, whole, rest_colour, "otherwise in MPI");
    if (nth % ((groups.size() + most_labels - 1) / most_labels) == 0) {
      body += svg::text(x + width / 2, bottom + 18, std::to_string(group.first_rank), svg::centred);
    }
  }
  svg::Legend legend(left, chart_width, bottom + 44);
  legend.add_box("computing", computing_colour);
  if (groups.front().ranks > 1) {
    legend.add_box(fmt::format("the busiest of a column's {} ranks", groups.front().ranks),
                   busiest_colour);
  }
  legend.add_box("waiting for the busiest rank", waiting_colour);
  legend.add_box("otherwise in MPI", rest_colour);
  return svg::picture("map", chart_width, legend.bottom(), "The job's time, by rank", 0,
                      body + legend.labels());
}

}  // namespace tutti
