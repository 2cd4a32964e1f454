#include "formats/report/page_files.h"

#include <fmt/core.h>

#include "formats/bytes/embedding.h"
#include "formats/picture/embedded.h"

CORESCOPE_EMBED(report_page, CORESCOPE_FORMATS "/report/page.html");
CORESCOPE_EMBED(report_style, CORESCOPE_FORMATS "/report/page.css");
CORESCOPE_EMBED(report_drawing, CORESCOPE_FORMATS "/report/drawing.js");
CORESCOPE_EMBED(report_heatmap, CORESCOPE_FORMATS "/report/heatmap.js");
CORESCOPE_EMBED(report_flame, CORESCOPE_FORMATS "/report/flame.js");
CORESCOPE_EMBED(report_timeline, CORESCOPE_FORMATS "/report/timeline.js");
CORESCOPE_EMBED(report_start, CORESCOPE_FORMATS "/report/page.js");

namespace corescope {

std::string_view report_template() { return {report_page_bytes, report_page_size}; }
std::string_view report_style() { return {report_style_bytes, report_style_size}; }

std::string report_script() {
  using Text = std::string_view;
  return fmt::format(
      "{}{}{}{}{}{}{}", name_search_script(), fitted_label_script(),
      Text(report_drawing_bytes, report_drawing_size), Text(report_heatmap_bytes, report_heatmap_size),
      Text(report_flame_bytes, report_flame_size), Text(report_timeline_bytes, report_timeline_size),
      Text(report_start_bytes, report_start_size));
}

}  // namespace corescope
