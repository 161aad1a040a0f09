// The kernel for a few rows. Each key and each value is read once, straight into registers, for all rows of the group.
// One trip of the loop has three steps, and each shares its work out in its own way:
//
//   products   `lanes` neighbouring work-items read one key, and leave their partial sums in shared memory
//   weights    one work-item for each key adds those up, and the group agrees on the new maximum
//   sums       neighbouring work-items read one value, and each keeps a sum over its own keys
//
// With `splits`, groups take turns at the trips, so the host need not know how many keys there are.

#include "attention/kernels/streaming.h"

#include <bit>
#include <numeric>

#include "attention/kernels/writer.h"
#include "ir/fold.h"

namespace tir2cl::attention {
namespace {

using namespace ir;

/// The sizes that follow from a tiling.
struct Layout {
  Layout(const Attention& form, const Tiling& tiling)
      : key_width(read_width(form.key_element, form.depths())),
        value_width(read_width(form.value, form.columns())),
        key_reads(form.depths() / key_width / tiling.lanes),
        item_keys(tiling.keys * tiling.lanes / tiling.items),
        value_lanes(static_cast<int64_t>(
            std::bit_ceil(static_cast<uint64_t>(ceil_quotient(form.columns() / value_width, tiling.slices))))),
        slice(value_lanes * value_width),
        item_values(tiling.keys * value_lanes / tiling.items),
        exchange(std::max(tiling.rows * tiling.keys * tiling.lanes, tiling.items * value_width)) {}

  /// The elements of one read.
  int64_t key_width, value_width;
  /// A work-item's reads of one key, and its keys in one trip.
  int64_t key_reads, item_keys;
  /// The work-items that read one value, their columns, and a work-item's values in one trip.
  int64_t value_lanes, slice, item_values;
  /// The floats through which partial sums pass.
  int64_t exchange;
};

/// Where split groups leave their results: for each row of each point and each split, the sums, peak and total.
struct Partials {
  Partials(const Attention& form, int64_t splits) : columns(form.columns()), splits(splits) {
    memory = std::make_shared<MemoryNode>(
        MemoryNode{.name = "attention_partials",
                   .type = kFloat32,
                   .shape = {count_points(form.batch) * (form.row.extent->int_value * splits * (columns + 2))},
                   .location = form.location});
  }

  Expr sum(const Expr& row, const Expr& split, const Expr& column) const {
    return (row * splits + split) * (columns + 2) + column;
  }
  Expr peak(const Expr& row, const Expr& split) const { return sum(row, split, int32(columns)); }
  Expr total(const Expr& row, const Expr& split) const { return peak(row, split) + 1; }

  int64_t columns, splits;
  Memory memory;
};

class Streamer {
 public:
  Streamer(const Attention& attention, const Tiling& tiling, const Partials* partials)
      : out_(attention, tiling.items),
        form_(out_.form()),
        tiling_(tiling),
        layout_(attention, tiling),
        partials_(partials) {}

  Stmt run() {
    const int64_t blocks = ceil_quotient(form_.row.extent->int_value, tiling_.rows);
    point_ = out_.add_groups("point", count_points(form_.batch));
    const Expr part = out_.add_groups("part", int32(tiling_.slices * blocks * tiling_.splits));
    first_column_ = out_.let("first_column", floor_mod(part, tiling_.slices) * layout_.slice);
    first_row_ = out_.let("first_row", floor_mod(floor_div(part, tiling_.slices), blocks) * tiling_.rows);
    split_ = out_.let("split", floor_div(part, tiling_.slices * blocks));
    out_.place(form_.batch, point_);
    out_.read_lengths();
    start();
    const int64_t stride = tiling_.keys * tiling_.splits;
    out_.repeat("trip", ceil_div(form_.key.extent - split_ * tiling_.keys, stride), [&](const Expr& trip) {
      const Expr first_key = out_.let("first_key", trip * stride + split_ * tiling_.keys);
      if (tiling_.prefetch != 0 && !is_costly(form_.key_element) && !is_costly(form_.value)) {
        take_at_once(first_key);
      } else {
        take_in_loops(first_key);
      }
    });
    all_reduce(Op::Add, totals_);
    for (int64_t row = 0; row < tiling_.rows; ++row) finish(row);
    return out_.kernel();
  }

 private:
  void start() {
    queries_ = out_.shared("queries", tiling_.rows * form_.depths());
    exchange_ = out_.shared("exchange", layout_.exchange);
    weights_ = out_.shared("weights", tiling_.rows * tiling_.keys);
    peaks_ = out_.local("peaks", tiling_.rows);
    totals_ = out_.local("totals", tiling_.rows);
    sums_ = out_.local("sums", tiling_.rows * layout_.value_width);
    for (int64_t row = 0; row < tiling_.rows; ++row) {
      out_.set(peaks_, row, real(form_.initial_peak));
      out_.set(totals_, row, real(0));
      out_.set(sums_, row * layout_.value_width, real(0, layout_.value_width));
    }
    const int64_t width = is_costly(form_.query) ? 1 : layout_.key_width;
    const int64_t reads = form_.depths() / width;
    out_.repeat("step", int32(ceil_quotient(tiling_.rows * reads, tiling_.items)), [&](const Expr& step) {
      const Expr read = step * tiling_.items + out_.item();
      out_.when(less(read, tiling_.rows * reads), [&] {
        const Memory query = out_.registers_for("query", form_.query, width);
        out_.fetch(query, 0, width, form_.query, form_.row, first_row_ + floor_div(read, reads), form_.depth,
                   floor_mod(read, reads) * width);
        out_.set(queries_, read * width, widened(query, 0, width));
      });
    });
  }

  /// Starts all reads of a trip before it uses any.
  void take_at_once(const Expr& first_key) {
    std::vector<Memory> keys, values;
    for (int64_t key = 0; key < layout_.item_keys; ++key) {
      for (int64_t read = 0; read < layout_.key_reads; ++read)
        keys.push_back(fetch_key(first_key, int32(key), int32(read), layout_.key_width));
    }
    for (int64_t value = 0; value < layout_.item_values; ++value)
      values.push_back(fetch_value(first_key, int32(value)));
    out_.barrier();
    auto next = keys.begin();
    std::vector<Memory> products;
    for (int64_t key = 0; key < layout_.item_keys; ++key) {
      products.push_back(start_products());
      for (int64_t read = 0; read < layout_.key_reads; ++read)
        multiply(products.back(), *next++, int32(read), layout_.key_width);
    }
    // With no store in between, the reads of the queries are seen to be the same for all keys.
    for (int64_t key = 0; const Memory& each : products) hand_over(each, int32(key++));
    weigh(first_key);
    for (int64_t value = 0; const Memory& each : values) accumulate(each, int32(value++));
  }

  /// Needs few registers.
  void take_in_loops(const Expr& first_key) {
    const int64_t width = is_costly(form_.key_element) ? 1 : layout_.key_width;
    out_.barrier();
    out_.repeat("own_key", int32(layout_.item_keys), [&](const Expr& key) {
      const Memory products = start_products();
      out_.repeat("read", int32(form_.depths() / width / tiling_.lanes),
                  [&](const Expr& read) { multiply(products, fetch_key(first_key, key, read, width), read, width); });
      hand_over(products, key);
    });
    weigh(first_key);
    const int64_t unroll = std::gcd(layout_.item_values, tiling_.unroll);
    out_.repeat("step", int32(layout_.item_values / unroll), [&](const Expr& step) {
      std::vector<Memory> values;
      values.reserve(unroll);
      for (int64_t i = 0; i < unroll; ++i) values.push_back(fetch_value(first_key, step * unroll + i));
      for (int64_t i = 0; const Memory& each : values) accumulate(each, step * unroll + i++);
    });
  }

  Expr first_depth(const Expr& read, int64_t width) const {
    return (floor_mod(out_.item(), tiling_.lanes) + read * tiling_.lanes) * width;
  }

  /// The key, within the trip, of one of a work-item's turns, where `lanes` work-items share a key.
  Expr key_of(const Expr& turn, int64_t lanes) const { return floor_div(out_.item() + turn * tiling_.items, lanes); }

  Memory fetch_key(const Expr& first_key, const Expr& key, const Expr& read, int64_t width) {
    Memory elements = out_.registers_for("key_elements", form_.key_element, width);
    out_.fetch(elements, 0, width, form_.key_element, form_.key, first_key + key_of(key, tiling_.lanes), form_.depth,
               first_depth(read, width));
    return elements;
  }

  Memory fetch_value(const Expr& first_key, const Expr& value) {
    const int64_t width = layout_.value_width;
    Memory elements = out_.registers_for("values", form_.value, width);
    const Expr read = floor_div(first_column_, width) + floor_mod(out_.item(), layout_.value_lanes);
    out_.fetch(elements, 0, width, form_.value, form_.key, first_key + key_of(value, layout_.value_lanes), form_.column,
               lesser_of(read, form_.columns() / width - 1) * width);
    return elements;
  }

  Memory start_products() {
    Memory products = out_.local("products", tiling_.rows);
    for (int64_t row = 0; row < tiling_.rows; ++row) out_.set(products, row, real(0));
    return products;
  }

  void multiply(const Memory& products, const Memory& key, const Expr& read, int64_t width) {
    const Expr elements = out_.let("element", widened(key, 0, width));
    for (int64_t row = 0; row < tiling_.rows; ++row) {
      const Expr query = out_.let("query", get(queries_, first_depth(read, width) + row * form_.depths(), width));
      out_.set(products, row, add_products(get(products, row), query, elements));
    }
  }

  void hand_over(const Memory& products, const Expr& key) {
    for (int64_t row = 0; row < tiling_.rows; ++row)
      out_.set(exchange_, out_.item() + key * tiling_.items + row * tiling_.keys * tiling_.lanes, get(products, row));
  }

  /// Combines each element of a local array over the group.
  void all_reduce(Op op, const Memory& values) {
    AllReduce all{.condition = boolean(true), .threads = {out_.item()->var}};
    for (int64_t row = 0; row < tiling_.rows; ++row) {
      all.left.push_back(make_var("left", kFloat32));
      all.right.push_back(make_var("right", kFloat32));
      all.combined.push_back(binary(op, ref(all.left.back()), ref(all.right.back())));
      all.identities.push_back(identity_of(op, kFloat32));
      all.values.push_back(get(values, row));
    }
    all.results = all.values;
    out_.add(std::move(all));
  }

  void weigh(const Expr& first_key) {
    out_.barrier();
    const Expr key = floor_mod(out_.item(), tiling_.keys);
    const Memory next_peaks = out_.local("next_peaks", tiling_.rows);
    Exprs scores;
    for (int64_t row = 0; row < tiling_.rows; ++row) {
      const Expr product = out_.combine(Op::Add, exchange_, (key + row * tiling_.keys) * tiling_.lanes, tiling_.lanes);
      scores.push_back(out_.let("score", out_.score(first_row_ + row, first_key + key, out_.let("product", product))));
      out_.set(next_peaks, row, greater_of(get(peaks_, row), scores.back()));
    }
    all_reduce(Op::Max, next_peaks);
    for (int64_t row = 0; row < tiling_.rows; ++row) {
      const Expr scale = out_.let("scale", out_.weight(get(peaks_, row), get(next_peaks, row)));
      const int64_t at = row * layout_.value_width;
      out_.set(peaks_, row, get(next_peaks, row));
      out_.set(sums_, at, get(sums_, at, layout_.value_width) * scale);
      out_.set(totals_, row, get(totals_, row) * scale);
      out_.when(less(out_.item(), tiling_.keys), [&] {
        const Expr own = out_.let("weight", out_.weight(scores[static_cast<size_t>(row)], get(peaks_, row)));
        out_.set(totals_, row, get(totals_, row) + own);
        out_.set(weights_, key + row * tiling_.keys, own);
      });
    }
    out_.barrier();
  }

  void accumulate(const Memory& value, const Expr& turn) {
    const int64_t width = layout_.value_width;
    const Expr elements = out_.let("value", widened(value, 0, width));
    for (int64_t row = 0; row < tiling_.rows; ++row) {
      const Expr weight = get(weights_, key_of(turn, layout_.value_lanes) + row * tiling_.keys);
      out_.set(sums_, row * width, get(sums_, row * width, width) + elements * weight);
    }
  }

  Expr sum_of_exchange(int64_t count, int64_t stride) const {
    Expr sum = get(exchange_, out_.item());
    for (int64_t i = 1; i < count; ++i) sum = sum + get(exchange_, out_.item() + i * stride);
    return sum;
  }

  /// Adds up the work-items' sums in two rounds, which leave a column to each of the first work-items.
  void finish(int64_t own_row) {
    const int64_t width = layout_.value_width;
    out_.barrier();
    out_.set(exchange_, out_.item() * width, get(sums_, own_row * width, width));
    out_.barrier();
    out_.set(exchange_, out_.item(), sum_of_exchange(width, tiling_.items));
    out_.barrier();
    out_.when(less(out_.item(), layout_.slice), [&] {
      Expr sum = out_.let("sum", sum_of_exchange(tiling_.items / layout_.slice, layout_.slice));
      const Expr row = first_row_ + own_row;
      const Expr column = first_column_ + out_.item();
      const Expr peak = get(peaks_, own_row);
      const Expr total = get(totals_, own_row);
      if (partials_ == nullptr)
        return out_.finish(
            row, column, 1, [&](const Expr&) { return sum; }, peak, total);
      out_.when(both(less(row, form_.row.extent), less(column, form_.column.extent)), [&] {
        const Expr place = point_ * form_.row.extent + row;
        out_.set(partials_->memory, partials_->sum(place, split_, column), sum);
        out_.when(equals(column, 0), [&] {
          out_.set(partials_->memory, partials_->peak(place, split_), peak);
          out_.set(partials_->memory, partials_->total(place, split_), total);
        });
      });
    });
  }

  Writer out_;
  const Attention& form_;
  const Tiling& tiling_;
  const Layout layout_;
  const Partials* partials_;
  Expr point_, split_, first_row_, first_column_;
  Memory queries_, exchange_, weights_, peaks_, totals_, sums_;
};

/// One work-item for each output brings the splits' results to a common peak.
Stmt merge(const Attention& attention, const Partials& partials) {
  constexpr int64_t kItems = 64;
  Writer out(attention, kItems);
  const Expr point = out.add_groups("point", count_points(attention.batch));
  const Expr row = out.add_groups("row", attention.row.extent);
  const Expr column = out.add_groups("columns", ceil_div(attention.column.extent, kItems)) * kItems + out.item();
  out.place(attention.batch, point);
  out.when(less(column, attention.column.extent), [&] {
    const Expr place = out.let("place", point * attention.row.extent + row);
    Exprs peaks;
    Expr peak;
    for (int64_t split = 0; split < partials.splits; ++split) {
      peaks.push_back(out.let("own_peak", get(partials.memory, partials.peak(place, int32(split)))));
      peak = peak ? greater_of(peak, peaks.back()) : peaks.back();
    }
    peak = out.let("peak", peak);
    Expr sum = real(0);
    Expr total = real(0);
    for (int64_t split = 0; split < partials.splits; ++split) {
      const Expr scale = out.let("scale", out.weight(peaks[static_cast<size_t>(split)], peak));
      sum = out.let("sum", sum + get(partials.memory, partials.sum(place, int32(split), column)) * scale);
      total = out.let("total", total + get(partials.memory, partials.total(place, int32(split))) * scale);
    }
    out.finish(
        row, column, 1, [&](const Expr&) { return sum; }, peak, total);
  });
  return out.kernel();
}

}  // namespace

std::optional<int64_t> streaming_bytes(const Attention& attention, const Tiling& tiling) {
  const Layout layout(attention, tiling);
  const auto is_power = [](int64_t value) { return std::has_single_bit(static_cast<uint64_t>(value)); };
  const bool suits =
      is_power(tiling.items) && is_power(tiling.keys) && is_power(tiling.lanes) && tiling.keys <= tiling.items &&
      layout.slice <= tiling.items && layout.item_keys > 0 && layout.item_values > 0 &&
      layout.key_reads * layout.key_width * tiling.lanes == attention.depths() &&
      layout.slice * (tiling.slices - 1) < attention.columns() && tiling.rows <= attention.row.extent->int_value;
  if (!suits) return std::nullopt;
  return 4 * (layout.exchange + tiling.rows * (attention.depths() + tiling.keys));
}

Block stream(const Attention& attention, const Tiling& tiling) {
  if (tiling.splits == 1) return {Streamer(attention, tiling, nullptr).run()};
  const Partials partials(attention, tiling.splits);
  return {make_stmt(Alloc{partials.memory}, attention.location), Streamer(attention, tiling, &partials).run(),
          merge(attention, partials)};
}

}  // namespace tir2cl::attention
