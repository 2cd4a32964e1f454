#include "fleet/database/database_store.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <future>

#include "analysis/sources/opening.h"
#include "fleet/database/schema.h"
#include "formats/bytes/hashing.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"

namespace corescope {
namespace {

/// A row holds thousands of values, and the server's usual block of rows would not stay in a CPU's cache.
constexpr std::string_view kSmallBlocks = "max_block_size=64";
constexpr std::string_view kMediumBlocks = "max_block_size=1024";
/// The pieces of files then flow as they are read, and the server holds few of them.
constexpr std::string_view kOneGranuleAtATime = "max_block_size=16&max_threads=1";

int64_t sql_time(WallTime time) { return time.time_since_epoch().count(); }

/// The names of its columns are those of the table, or expressions.
template <class Row>
std::string sql_columns(const std::string& prefix = {}) {
  std::vector<std::string> names;
  for (Column& column : columns_of<Row>(prefix)) names.push_back(std::move(column.name));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string sql_any_label(std::span<const std::string> labels) {
  std::vector<std::string> tests;
  for (const std::string& label : labels) tests.push_back(fmt::format("has(labels, {})", sql_text(label)));
  return fmt::format("({})", fmt::join(tests, " OR "));
}

std::string sql_days(const Slice& slice) {
  return fmt::format("day BETWEEN toDate({}) AND toDate({})",
                     day_of(slice.span.start - slice.longest_segment), day_of(slice.span.end));
}

/// A question to the table of segments, in which each counts once.
class SegmentSelect {
 public:
  /// `list` is the one whose entries are to be the rows, or empty.
  SegmentSelect(const Slice& slice, std::string_view list)
      : list_(list),
        of_segment_{sql_days(slice),
                    fmt::format("began BETWEEN toDateTime({}) AND toDateTime({})",
                                unix_second_of(slice.span.start - slice.longest_segment),
                                unix_second_of(slice.span.end)),
                    fmt::format("start_ns < {} AND end_ns > {}", sql_time(slice.span.end),
                                sql_time(slice.span.start))} {
    std::vector<uint64_t> hosts(slice.hosts.size());
    std::ranges::transform(slice.hosts, hosts.begin(), key_of_host);
    of_segment_.push_back(among("host_key", std::move(hosts)));
    for (const auto& labels : slice.labels.wanted) of_segment_.push_back(sql_any_label(labels));
    if (!slice.labels.unwanted.empty()) of_segment_.push_back("NOT " + sql_any_label(slice.labels.unwanted));
  }

  void keep_segments(std::string test) { of_segment_.push_back(std::move(test)); }
  void drop_segments(std::string_view key, std::vector<uint64_t> keys) {
    if (!keys.empty()) keep_segments(fmt::format("NOT ({})", among(key, std::move(keys))));
  }
  void keep_entries(std::string test) { of_entry_.push_back(std::move(test)); }
  void keep_entries(std::string_view column, const std::optional<KeySet>& keys) {
    if (keys) keep_entries(among(fmt::format("{}.{}", list_, column), {keys->begin(), keys->end()}));
  }

  std::span<const KeyTable> tables() const { return tables_; }
  std::string text(std::string_view columns, std::string_view ending = {}) const {
    // PREWHERE is tested once for a segment, and WHERE once for each entry of its list.
    return fmt::format("SELECT {} FROM segments FINAL{}{} PREWHERE {}{}{} {}", columns,
                       list_.empty() ? "" : " ARRAY JOIN ", list_, fmt::join(of_segment_, " AND "),
                       of_entry_.empty() ? "" : " WHERE ", fmt::join(of_entry_, " AND "), ending);
  }

 private:
  std::string among(std::string_view column, std::vector<uint64_t> keys) {
    // The server takes no empty table. Only by a chance of 2^-64 is this a key.
    if (keys.empty()) keys = {1};
    const KeyTable& table =
        tables_.emplace_back(KeyTable{fmt::format("chosen{}", tables_.size()), std::move(keys)});
    return fmt::format("{} IN {}", column, table.name);
  }

  std::string_view list_;
  std::vector<std::string> of_segment_, of_entry_;
  std::vector<KeyTable> tables_;
};

SegmentSelect select_spikes(const Slice& slice, const SpikeChoice& choice) {
  SegmentSelect select(with_overhang(slice), "spikes");
  select.keep_entries(fmt::format("spikes.start_ns < {} AND spikes.end_ns > {} AND spikes.rank <= {}",
                                  sql_time(slice.span.end), sql_time(slice.span.start), choice.lowest_rank));
  if (choice.stack) select.keep_entries(fmt::format("spikes.stack = {}", *choice.stack));
  select.keep_entries("actor", choice.actors);
  select.keep_entries("whole_stack", choice.whole_stacks);
  std::vector<size_t> cpus(choice.cpus.size());
  std::ranges::transform(choice.cpus, cpus.begin(), index_of<CpuId>);
  if (!cpus.empty())
    select.keep_entries(fmt::format("arrayExists(one -> one IN ({}), spikes.cpus)", fmt::join(cpus, ",")));
  return select;
}

struct StoredFiles {
  uint64_t file = 0;
  uint64_t lines_file = 0;
  uint64_t bytes = 0;
  WallTime start;

  static void columns(const auto& visit) {
    visit("file", &StoredFiles::file);
    visit("lines_file", &StoredFiles::lines_file);
    visit("bytes", &StoredFiles::bytes);
    visit("start_ns", &StoredFiles::start);
  }
};

/// A piece that is missing leaves zeros, which a reader takes for damage.
struct FetchedFile {
  std::shared_ptr<const File> file = std::make_shared<File>(temporary_file());
  std::vector<bool> has_piece;

  /// For a segment, whose row has its size, and whose blocks have checksums of their own.
  bool has_all_of(uint64_t bytes) const {
    return file->size() >= bytes && std::ranges::count(has_piece, false) == 0;
  }
  /// For a file of lines, of which only the key is known.
  bool has_key(uint64_t key) const { return stable_hash(file->read_at(0, file->size())) == key; }
};

class DatabaseStore final : public FleetStore {
 public:
  explicit DatabaseStore(std::unique_ptr<Database> database) : database_(std::move(database)) {}

  std::vector<HostRow> hosts(std::span<const std::string> patterns) override {
    const bool is_one = patterns.size() == 1 && patterns.front().find('*') == std::string::npos;
    // A row that is there twice changes none of these.
    auto rows = database_->rows<HostRow>(
        fmt::format("SELECT {} FROM segments {} GROUP BY host ORDER BY host", sql_columns<HostRow>(),
                    is_one ? fmt::format("WHERE host_key = {}", key_of_host(patterns.front())) : ""));
    std::erase_if(rows, [patterns](const HostRow& row) { return !matches_host(patterns, row.host); });
    return rows;
  }

  std::vector<HeatedSegment> segments(const Slice& slice, bool with_heat) override {
    const SegmentSelect select(slice, "");
    if (with_heat)
      return database_->rows<HeatedSegment>(select.text(sql_columns<HeatedSegment>()), select.tables(),
                                            kMediumBlocks);
    std::vector<HeatedSegment> rows;
    database_->read_rows(select.text(sql_columns<SegmentRow>()), select.tables(), kMediumBlocks,
                         [&rows](ByteReader& in) { read_value<SegmentRow>(in, rows.emplace_back()); });
    return rows;
  }

  std::vector<Actor> actors(const Slice& slice) override {
    const SegmentSelect select(slice, "actors");
    return database_->rows<Actor>(select.text("DISTINCT " + sql_columns<Actor>("actors")), select.tables(),
                                  kMediumBlocks);
  }

  KeySet whole_stacks_of_spikes(const Slice& slice) override {
    const SegmentSelect select = select_spikes(slice, {});
    const auto keys =
        database_->rows<uint64_t>(select.text("DISTINCT spikes.whole_stack"), select.tables(), kMediumBlocks);
    return {keys.begin(), keys.end()};
  }

  std::vector<HostSpike> spikes(const Slice& slice, const SpikeChoice& choice, size_t count) override {
    const SegmentSelect select = select_spikes(slice, choice);
    std::vector<HostSpike> rows;
    database_->read_rows(
        select.text(
            "host, " + sql_columns<SpikeRow>("spikes"),
            fmt::format("ORDER BY spikes.rank, spikes.score DESC, spikes.start_ns, host, spikes.cpu LIMIT {}",
                        count)),
        select.tables(), kMediumBlocks, [&rows](ByteReader& in) {
          read_value(in, rows.emplace_back().host);
          read_value<SpikeRow>(in, rows.back());
        });
    return rows;
  }

  std::vector<SpikingStack> spiking_stacks(const Slice& slice, const SpikeChoice& choice) override {
    const SegmentSelect select = select_spikes(slice, choice);
    return database_->rows<SpikingStack>(select.text(sql_columns<SpikingStack>(), "GROUP BY spikes.stack"),
                                         select.tables(), kMediumBlocks);
  }

  RollupSums sums(const Slice& slice, const SumChoice& choice) override {
    const std::string_view list = choice.state == ThreadState::running ? "running" : "waiting";
    SegmentSelect select(slice, list);
    keep_centred_in(slice, select);
    select.keep_entries("actor", choice.actors);
    select.keep_entries("stack", choice.stacks);
    const auto sum_by = [&](const std::string& group, std::string_view key) {
      std::vector<KeyedSum> rows;
      database_->read_rows(
          select.text(fmt::format("{0}, {1}.{2}, sum({1}.samples), sum({1}.ns)",
                                  group.empty() ? "toUInt64(0)" : group, list, key),
                      fmt::format("GROUP BY {}{}{}.{}", group, group.empty() ? "" : ", ", list, key)),
          select.tables(), kSmallBlocks, [&rows](ByteReader& in) { rows.push_back(in.fixed<KeyedSum>()); });
      return rows;
    };
    // The server reads a table with FINAL on one thread, so the two are asked at once.
    auto of_actors = std::async(std::launch::async, [&] {
      return choice.wants_actors ? sum_by("host_key", "actor") : std::vector<KeyedSum>();
    });
    const std::array<std::string, 4> parts = {"", fmt::format("toUInt64(id % {})", kMostFleetParts),
                                              "host_key",
                                              fmt::format("toUInt64(host_key % {})", kMostFleetParts)};
    return {choice.wants_stacks ? sum_by(parts[index_of(choice.parting)], "stack") : std::vector<KeyedSum>(),
            of_actors.get()};
  }

  StackNames names(const Slice& slice, const KeySet& stacks) override {
    const auto look_up = [&](std::string_view columns, std::string_view table, const KeySet& keys,
                             const auto& take_row) {
      const KeyTable chosen{"chosen", {keys.begin(), keys.end()}};
      if (!keys.empty())
        database_->read_rows(fmt::format("SELECT key, {} FROM {} WHERE {} AND key IN chosen GROUP BY key",
                                         columns, table, sql_days(with_overhang(slice))),
                             {&chosen, 1}, {}, take_row);
    };
    StackNames result;
    KeySet frames;
    look_up("any(frames)", "stacks", stacks, [&](ByteReader& in) {
      std::vector<uint64_t>& stack = result.stacks[in.fixed<uint64_t>()];
      read_value(in, stack);
      frames.insert(stack.begin(), stack.end());
    });
    look_up("any(role), any(name), any(module)", "frames", frames, [&result](ByteReader& in) {
      FlameName& name = result.names[in.fixed<uint64_t>()];
      const auto role = in.fixed<uint8_t>();
      name = {printable(in.string()), printable(in.string()),
              role < kFrameRoles ? id_at<FrameRole>(role) : FrameRole::user};
    });
    return result;
  }

  std::optional<Recording> open_host(const HostRow& host, WallInterval span, const NoteSink& warn) override {
    const Slice slice{span, {host.host}, {}, host.longest_segment};
    const SegmentSelect select(slice, "");
    const auto rows = database_->rows<StoredFiles>(select.text(sql_columns<StoredFiles>()), select.tables());
    if (rows.empty()) return std::nullopt;
    uint64_t bytes = 0;
    for (const StoredFiles& row : rows) bytes += row.bytes;
    if (bytes > kMostFetchedBytes)
      throw Error("that time of {} is {}, and at most {} is fetched; choose a shorter time",
                  printable(host.host), format_size(bytes), format_size(kMostFetchedBytes));

    const auto fetched = fetch_files(slice, rows);
    RecordingOrigin origin{.kind = RecordingOrigin::Kind::in_memory,
                           .path = database_->address(),
                           .host = host.host,
                           .whole_span = host.span()};
    const auto hold = [&](const FetchedFile& one, bool is_whole) {
      if (!is_whole && warn)
        warn(
            fmt::format("{} has lost a part of a segment of {}", database_->address(), printable(host.host)));
      return origin.held.emplace_back(one.file)->own_path();
    };
    std::vector<std::string> files;
    for (const StoredFiles& row : rows) {
      const FetchedFile& segment = fetched.at(row.file);
      origin.starts[files.emplace_back(hold(segment, segment.has_all_of(row.bytes)))] = row.start;
      if (row.lines_file == 0) continue;
      const FetchedFile& lines = fetched.at(row.lines_file);
      origin.lines[files.back()] = hold(lines, lines.has_key(row.lines_file));
    }
    return open_part(origin, files, warn);
  }

 private:
  /// PREWHERE comes before FINAL. So it cannot ask whether a segment's middle is before some time: that may
  /// hold for the old row of a segment that has grown since.
  void keep_centred_in(const Slice& slice, SegmentSelect& select) {
    const auto centred_from = [](WallTime time) {
      return fmt::format("start_ns + intDiv(end_ns - start_ns, 2) >= {}", sql_time(time));
    };
    constexpr std::string_view kSegmentKey = "bitXor(id, host_key)";
    Slice at_end = slice;
    at_end.span.start = slice.span.end;
    SegmentSelect later(at_end, "");
    later.keep_segments(centred_from(slice.span.end));
    select.keep_segments(centred_from(slice.span.start));
    select.drop_segments(kSegmentKey, database_->rows<uint64_t>(later.text(kSegmentKey), later.tables()));
  }

  std::map<uint64_t, FetchedFile> fetch_files(const Slice& slice, std::span<const StoredFiles> rows) {
    constexpr size_t kBesideBytes = 32;
    allow_many_files();
    std::map<uint64_t, FetchedFile> files;
    KeyTable chosen{"chosen"};
    for (const StoredFiles& row : rows) {
      files.try_emplace(row.file);
      if (row.lines_file != 0) files.try_emplace(row.lines_file);
    }
    for (const auto& [key, file] : files) chosen.keys.push_back(key);
    database_->stream_rows(
        fmt::format("SELECT file, place, bytes FROM files WHERE {} AND file IN chosen", sql_days(slice)),
        {&chosen, 1}, kOneGranuleAtATime, kFilePieceBytes + kBesideBytes, [&files](ByteReader& in) {
          const auto owner = files.find(in.fixed<uint64_t>());
          const size_t place = in.fixed<uint32_t>();
          if (owner == files.end() || place * kFilePieceBytes > kMostFetchedBytes)
            ByteReader::fail("a piece belongs to no segment");
          auto& [file, has_piece] = owner->second;
          ::lseek(file->descriptor(), static_cast<off_t>(place * kFilePieceBytes), SEEK_SET);
          append_to_temporary(*file, in.string());
          has_piece.resize(std::max(has_piece.size(), place + 1));
          has_piece[place] = true;
        });
    return files;
  }

  std::unique_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<FleetStore> open_database_store(std::unique_ptr<Database> database) {
  return std::make_unique<DatabaseStore>(std::move(database));
}

}  // namespace corescope
