// The kernel for many rows, in the manner of FlashAttention. A group keeps a block of queries in shared memory, and
// makes two small matrix products for each block of keys, with a tile of each in a work-item's registers:
//
//   scores[rows, keys]   = queries[rows, depth] * keys[keys, depth]       some depths at a time
//   sums[rows, columns] += weights[rows, keys] * values[keys, columns]    some keys at a time
//
// The group first takes the blocks of keys that the mask may leave visible. It takes the others only if one of its rows
// has seen nothing, since only then does a hidden key have any weight.

#include "attention/kernels/blocks.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "attention/algebra.h"
#include "attention/kernels/writer.h"
#include "ir/fold.h"

namespace tir2cl::attention {
namespace {

using namespace ir;

/// A score that is this far below the peak has a weight of zero in `float32`.
constexpr double kVanishing = 160;
/// The keys of one read of weights. Rows of shared memory are padded by as much, which spreads them over the banks.
constexpr int64_t kQuad = 4;

/// The sizes that follow from a tiling.
struct Layout {
  Layout(const Attention& form, const Tiling& tiling)
      : teams(std::max<int64_t>(tiling.items / tiling.lanes, 1)),
        item_rows(tiling.rows / teams),
        item_keys(tiling.keys / tiling.lanes),
        depth_width(std::gcd(tiling.depths, kQuad)),
        column_width(std::gcd(std::gcd(form.columns(), kQuad), 2 * ceil_quotient(form.columns(), 2 * tiling.lanes))),
        item_columns(ceil_quotient(form.columns(), tiling.lanes * column_width)),
        value_keys(std::clamp(static_cast<int64_t>(std::bit_floor(
                                  static_cast<uint64_t>(tiling.keys * (tiling.depths + kQuad) / form.columns()))),
                              kQuad, std::max(tiling.keys, kQuad))),
        operand_floats(std::max(tiling.keys * (tiling.depths + kQuad), value_keys * form.columns())) {}

  /// The sets of `lanes` work-items, each of which has its own rows.
  int64_t teams;
  int64_t item_rows, item_keys;
  /// The elements of one read of shared memory, and a work-item's reads of one value.
  int64_t depth_width, column_width, item_columns;
  /// The values that shared memory holds at once, in the same floats as the keys before them.
  int64_t value_keys, operand_floats;
};

/// A rectangle of an operand, which the group copies to shared memory through its registers.
struct Panel {
  Expr operand;
  graph::Axis outer, inner;
  int64_t height = 0, length = 0, pitch = 0;
  Memory destination;

  int64_t width() const { return is_costly(operand) ? 1 : read_width(operand, length); }
  int64_t reads() const { return height * length / width(); }
};

/// How many groups share the blocks of rows. For ragged rows any number is right, and this one gives each a block.
Expr count_slots(const Attention& form, const Tiling& tiling) {
  if (!form.is_ragged()) return ceil_div(form.row.extent, tiling.rows);
  const std::span<const graph::Axis> batch(form.batch);
  Expr elements = int32(1);
  for (const Expr& extent : form.output.tensor->shape) elements = elements * extent;
  const Expr each = greater_of(count_points(batch.subspan(1)), 1) * (form.columns() * tiling.rows);
  constexpr int64_t kMostGroups = 32768;
  return cast(kInt32, lesser_of(greater_of(floor_div(elements, each) + batch[0].extent, 1), kMostGroups));
}

class BlockWriter {
 public:
  BlockWriter(const Attention& attention, const Tiling& tiling)
      : out_(attention, tiling.items), form_(out_.form()), tiling_(tiling), layout_(attention, tiling) {}

  Stmt run() {
    const std::span<const graph::Axis> fixed = std::span(form_.batch).subspan(form_.is_ragged() ? 1 : 0);
    const Expr slots = count_slots(form_, tiling_);
    out_.place(fixed, out_.add_groups("point", count_points(fixed)));
    const Expr slot = out_.add_groups("slot", slots);
    lane_ = out_.let("lane", floor_mod(out_.item(), tiling_.lanes));
    team_ = out_.let("team", floor_div(out_.item(), tiling_.lanes));
    queries_ = out_.shared("queries", tiling_.rows * (form_.depths() + kQuad));
    operands_ = out_.shared("operands", layout_.operand_floats);
    weights_ = out_.shared("weights", tiling_.rows * (tiling_.keys + kQuad));
    exchange_ = out_.shared("exchange", tiling_.rows * tiling_.lanes);
    if (form_.is_ragged()) {
      walk(slot, slots);
    } else {
      out_.read_lengths();
      attend(slots - 1 - slot);
    }
    return out_.kernel();
  }

 private:
  /// The groups take turns at the blocks of all sequences. A causal mask leaves most work to a sequence's last rows, so
  /// those start first.
  void walk(const Expr& slot, const Expr& slots) {
    const Memory turn = out_.local("turn", 1, kInt32);
    out_.set(turn, 0, slot);
    out_.repeat(form_.batch[0].var, form_.batch[0].extent, [&] {
      const Expr blocks = out_.let("blocks", greater_of(ceil_div(form_.row.extent, tiling_.rows), 0));
      const Expr first = out_.let("first_block", get(turn, 0));
      const Expr count = out_.let("own_blocks", binary(Op::Div, blocks - first + slots - 1, slots));
      out_.set(turn, 0, first + count * slots - blocks);
      out_.repeat("block", count, [&](const Expr& block) {
        out_.read_lengths();
        attend(blocks - 1 - first - block * slots);
      });
    });
  }

  /// A work-item's row and key, within the block.
  Expr row_of(int64_t row) const { return team_ + row * layout_.teams; }
  Expr key_of(int64_t key) const { return lane_ + key * tiling_.lanes; }
  /// The position of a work-item's vector of columns among all such vectors.
  Expr vector_of(int64_t column) const { return lane_ + column * tiling_.lanes; }
  int64_t sum_at(int64_t row, int64_t column) const {
    return (row * layout_.item_columns + column) * layout_.column_width;
  }

  void attend(const Expr& block) {
    first_row_ = out_.let("first_row", block * tiling_.rows);
    copy({form_.query, form_.row, form_.depth, tiling_.rows, form_.depths(), form_.depths() + kQuad, queries_},
         first_row_, int32(0));
    peaks_ = out_.local("peaks", layout_.item_rows);
    totals_ = out_.local("totals", layout_.item_rows);
    sums_ = out_.local("sums", sum_at(layout_.item_rows, 0));
    for (int64_t row = 0; row < layout_.item_rows; ++row) {
      out_.set(peaks_, row, real(form_.initial_peak));
      out_.set(totals_, row, real(0));
      for (int64_t column = 0; column < layout_.item_columns; ++column)
        out_.set(sums_, sum_at(row, column), real(0, layout_.column_width));
    }
    take_keys();
    finish();
  }

  /// Calls `body` with the position of the work-item's read in one step of a panel, if it has one.
  void with_read(const Panel& panel, const Expr& step, const std::function<void(const Expr&, const Expr&)>& body) {
    const Expr read = step * tiling_.items + out_.item();
    const int64_t each = panel.length / panel.width();
    out_.when(panel.reads() % tiling_.items == 0 ? boolean(true) : less(read, panel.reads()),
              [&] { body(floor_div(read, each), floor_mod(read, each) * panel.width()); });
  }

  int64_t steps_of(const Panel& panel) const { return ceil_quotient(panel.reads(), tiling_.items); }

  void put(const Panel& panel, const Memory& registers, int64_t first, const Expr& outer, const Expr& inner) {
    const Expr elements = out_.let("elements", widened(registers, first, panel.width()));
    const int width = static_cast<int>(std::min(panel.width(), kQuad));
    for (int lane = 0; lane < panel.width(); lane += width) {
      out_.set(panel.destination, outer * panel.pitch + inner + lane,
               per_lane(width, [&](int i) { return lane_of(elements, lane + i); }));
    }
  }

  void fetch(const Panel& panel, const Memory& registers, const Expr& first_outer, const Expr& first_inner) {
    for (int64_t step = 0; step < steps_of(panel); ++step) {
      with_read(panel, int32(step), [&](const Expr& outer, const Expr& inner) {
        out_.fetch(registers, step * panel.width(), panel.width(), panel.operand, panel.outer, first_outer + outer,
                   panel.inner, first_inner + inner);
      });
    }
  }

  void commit(const Panel& panel, const Memory& registers) {
    out_.barrier();
    for (int64_t step = 0; step < steps_of(panel); ++step) {
      with_read(panel, int32(step), [&](const Expr& outer, const Expr& inner) {
        put(panel, registers, step * panel.width(), outer, inner);
      });
    }
    out_.barrier();
  }

  /// Fetches and puts one read at a time.
  void copy(const Panel& panel, const Expr& first_outer, const Expr& first_inner) {
    out_.barrier();
    out_.repeat("step", int32(steps_of(panel)), [&](const Expr& step) {
      with_read(panel, step, [&](const Expr& outer, const Expr& inner) {
        const Memory registers = out_.registers_for("fetched", panel.operand, panel.width());
        out_.fetch(registers, 0, panel.width(), panel.operand, panel.outer, first_outer + outer, panel.inner,
                   first_inner + inner);
        put(panel, registers, 0, outer, inner);
      });
    });
    out_.barrier();
  }

  /// The first block of keys in which a row of the block may see one, and the number of blocks up to the last such.
  std::pair<Expr, Expr> find_visible(const Span& span) {
    const Memory ends = out_.local("visible", 2, kInt32);
    const Expr keys = greater_of(form_.key.extent, 0);
    out_.set(ends, 0, span.begin ? keys : int32(0));
    out_.set(ends, 1, span.end ? int32(0) : keys);
    out_.repeat("row", lesser_of(form_.row.extent - first_row_, tiling_.rows), [&](const Expr& row) {
      const Bindings point{{form_.row.var, first_row_ + row}};
      if (span.begin) out_.set(ends, 0, lesser_of(get(ends, 0), substitute(span.begin, point)));
      if (span.end) out_.set(ends, 1, greater_of(get(ends, 1), substitute(span.end, point)));
    });
    const Expr first = out_.let("first_visible", floor_div(greater_of(get(ends, 0), 0), tiling_.keys));
    return {first,
            out_.let("visible_blocks", greater_of(ceil_div(lesser_of(get(ends, 1), keys), tiling_.keys) - first, 0))};
  }

  /// Whether some row of the block has so low a peak that hidden keys count.
  Expr has_blind_row() {
    for (int64_t row = 0; row < layout_.item_rows; ++row)
      out_.set(exchange_, row_of(row) * tiling_.lanes + lane_, get(peaks_, row));
    out_.barrier();
    const Memory lowest = out_.local("lowest_peak", 1);
    out_.set(lowest, 0, real(HUGE_VAL));
    out_.repeat("row", int32(tiling_.rows), [&](const Expr& row) {
      out_.set(lowest, 0, lesser_of(get(lowest, 0), get(exchange_, row * tiling_.lanes)));
    });
    out_.barrier();
    return binary(Op::LessEqual, get(lowest, 0), real(form_.hidden + kVanishing));
  }

  void take_keys() {
    const Expr blocks = out_.let("key_blocks", greater_of(ceil_div(form_.key.extent, tiling_.keys), 0));
    const Span span = Algebra().span_of(form_.visible, form_.key.var);
    if (!span.begin && !span.end) return take_blocks(int32(0), blocks, blocks);
    const auto [first, count] = find_visible(span);
    const Memory range = out_.local("range", 2, kInt32);
    out_.set(range, 0, first);
    out_.set(range, 1, count);
    out_.repeat("pass", int32(1) + lesser_of(blocks - count, 1), [&, &first = first, &count = count](const Expr&) {
      take_blocks(out_.let("first_key_block", get(range, 0)), out_.let("count", get(range, 1)), blocks);
      out_.set(range, 0, first + count);
      const Expr is_needed = has_blind_row();
      out_.set(range, 1, guarded(is_needed, blocks - count));
    });
  }

  /// Takes `count` blocks of keys from `first` on, where the first of all `blocks` follows the last.
  void take_blocks(const Expr& first, const Expr& count, const Expr& blocks) {
    const Panel keys{form_.key_element,      form_.key, form_.depth, tiling_.keys, tiling_.depths,
                     tiling_.depths + kQuad, operands_};
    const Panel values{form_.value,     form_.key,       form_.column, layout_.value_keys,
                       form_.columns(), form_.columns(), operands_};
    // Keys and values take turns in the same registers.
    const bool is_early = tiling_.prefetch != 0 && !is_costly(keys.operand) && !is_costly(values.operand) &&
                          as_stored(keys.operand)->type == as_stored(values.operand)->type &&
                          keys.width() == values.width();
    const Memory registers = is_early ? out_.registers_for("fetched", keys.operand,
                                                           std::max(steps_of(keys), steps_of(values)) * keys.width())
                                      : nullptr;
    const auto first_key_of = [&](const Expr& trip) {
      return out_.let("first_key", (first + trip - guarded(at_least(first + trip, blocks), blocks)) * tiling_.keys);
    };
    if (is_early) out_.when(less(int32(0), count), [&] { fetch(keys, registers, first_key_of(int32(0)), int32(0)); });
    out_.repeat("trip", count, [&](const Expr& trip) {
      const Expr first_key = first_key_of(trip);
      const Memory scores = out_.local("scores", layout_.item_rows * layout_.item_keys);
      for (int64_t i = 0; i < layout_.item_rows * layout_.item_keys; ++i) out_.set(scores, i, real(0));
      in_parts(
          keys, registers, form_.depths() / tiling_.depths,
          [&](const Expr& part) { return std::pair(first_key, part * tiling_.depths); },
          [&](const Expr& part) { multiply(scores, part); }, [&] { fetch(values, registers, first_key, int32(0)); });
      weigh(scores, first_key);
      in_parts(
          values, registers, tiling_.keys / layout_.value_keys,
          [&](const Expr& part) { return std::pair(first_key + part * layout_.value_keys, int32(0)); },
          [&](const Expr& part) { accumulate(part); },
          [&] { fetch(keys, registers, first_key_of(trip + 1), int32(0)); });
    });
  }

  using Step = std::function<void(const Expr&)>;

  /// Brings each part of an operand into shared memory, from its `corner` on, and uses it. If there are `registers`,
  /// they hold the first part already, and each use follows the fetch of whatever comes next.
  void in_parts(const Panel& panel, const Memory& registers, int64_t parts,
                const std::function<std::pair<Expr, Expr>(const Expr&)>& corner, const Step& use_part,
                const Writer::Body& fetch_next_operand) {
    out_.repeat("part", int32(parts), [&](const Expr& part) {
      const auto [outer, inner] = corner(registers ? part + 1 : part);
      if (registers) {
        commit(panel, registers);
        out_.when(
            less(part, parts - 1), [&, &outer = outer, &inner = inner] { fetch(panel, registers, outer, inner); },
            fetch_next_operand);
      } else {
        copy(panel, outer, inner);
      }
      use_part(part);
    });
  }

  void in_steps(int64_t count, const Step& body) {
    const int64_t unroll = std::gcd(count, tiling_.unroll);
    out_.repeat("step", int32(count / unroll), [&](const Expr& step) {
      for (int64_t i = 0; i < unroll; ++i) body(step * unroll + i);
    });
  }

  void multiply(const Memory& scores, const Expr& part) {
    const int64_t width = layout_.depth_width;
    in_steps(tiling_.depths / width, [&](const Expr& step) {
      Exprs queries;
      for (int64_t row = 0; row < layout_.item_rows; ++row) {
        const Expr first = row_of(row) * (form_.depths() + kQuad) + part * tiling_.depths + step * width;
        queries.push_back(out_.let("query", get(queries_, first, width)));
      }
      for (int64_t key = 0; key < layout_.item_keys; ++key) {
        const Expr element =
            out_.let("element", get(operands_, key_of(key) * (tiling_.depths + kQuad) + step * width, width));
        for (int64_t at = key; const Expr& query : queries) {
          out_.set(scores, at, add_products(get(scores, at), query, element));
          at += layout_.item_keys;
        }
      }
    });
  }

  /// Combines what each work-item of a team has left in `exchange_` for a row.
  Expr gather(Op op, int64_t row) { return out_.combine(op, exchange_, row_of(row) * tiling_.lanes, tiling_.lanes); }

  void weigh(const Memory& scores, const Expr& first_key) {
    for (int64_t row = 0; row < layout_.item_rows; ++row) {
      Expr peak = get(peaks_, row);
      for (int64_t key = 0, at = row * layout_.item_keys; key < layout_.item_keys; ++key, ++at) {
        out_.set(scores, at, out_.score(first_row_ + row_of(row), first_key + key_of(key), get(scores, at)));
        peak = greater_of(peak, get(scores, at));
      }
      out_.set(exchange_, row_of(row) * tiling_.lanes + lane_, peak);
    }
    out_.barrier();
    for (int64_t row = 0; row < layout_.item_rows; ++row) {
      const Expr peak = out_.let("peak", gather(Op::Max, row));
      const Expr scale = out_.let("scale", out_.weight(get(peaks_, row), peak));
      out_.set(peaks_, row, peak);
      for (int64_t column = 0; column < layout_.item_columns; ++column)
        out_.set(sums_, sum_at(row, column), get(sums_, sum_at(row, column), layout_.column_width) * scale);
      Expr total = get(totals_, row) * scale;
      for (int64_t key = 0; key < layout_.item_keys; ++key) {
        const Expr own = out_.let("weight", out_.weight(get(scores, row * layout_.item_keys + key), peak));
        out_.set(weights_, row_of(row) * (tiling_.keys + kQuad) + key_of(key), own);
        total = total + own;
      }
      out_.set(totals_, row, total);
    }
  }

  void accumulate(const Expr& part) {
    const int64_t width = layout_.column_width;
    in_steps(layout_.value_keys / kQuad, [&](const Expr& step) {
      Exprs weights;
      for (int64_t row = 0; row < layout_.item_rows; ++row) {
        const Expr first = row_of(row) * (tiling_.keys + kQuad) + part * layout_.value_keys + step * kQuad;
        weights.push_back(out_.let("weights", get(weights_, first, kQuad)));
      }
      for (int key = 0; key < kQuad; ++key) {
        for (int64_t column = 0; column < layout_.item_columns; ++column) {
          const Expr first = lesser_of(vector_of(column), form_.columns() / width - 1) * width;
          const Expr value = out_.let("value", get(operands_, (step * kQuad + key) * form_.columns() + first, width));
          for (int64_t row = 0; const Expr& own : weights) {
            const int64_t at = sum_at(row++, column);
            out_.set(sums_, at, get(sums_, at, width) + value * lane_of(own, key));
          }
        }
      }
    });
  }

  void finish() {
    for (int64_t row = 0; row < layout_.item_rows; ++row)
      out_.set(exchange_, row_of(row) * tiling_.lanes + lane_, get(totals_, row));
    out_.barrier();
    for (int64_t row = 0; row < layout_.item_rows; ++row) {
      const Expr total = out_.let("total", gather(Op::Add, row));
      const Expr position = out_.let("row", first_row_ + row_of(row));
      for (int64_t column = 0; column < layout_.item_columns; ++column) {
        const auto sum = [&](const Expr& lane) { return get(sums_, lane + sum_at(row, column)); };
        out_.finish(position, vector_of(column) * layout_.column_width, layout_.column_width, sum, get(peaks_, row),
                    total);
      }
    }
  }

  Writer out_;
  const Attention& form_;
  const Tiling& tiling_;
  const Layout layout_;
  Expr lane_, team_, first_row_;
  Memory queries_, operands_, weights_, exchange_, peaks_, totals_, sums_;
};

}  // namespace

std::optional<int64_t> block_bytes(const Attention& attention, const Tiling& tiling) {
  const Layout layout(attention, tiling);
  const bool suits = layout.teams * tiling.lanes == tiling.items && tiling.rows % layout.teams == 0 &&
                     tiling.keys % tiling.lanes == 0 && tiling.keys % layout.value_keys == 0 &&
                     attention.depths() % tiling.depths == 0;
  if (!suits) return std::nullopt;
  return 4 * (layout.operand_floats + tiling.rows * (attention.depths() + tiling.keys + 2 * kQuad + tiling.lanes));
}

Stmt in_blocks(const Attention& attention, const Tiling& tiling) { return BlockWriter(attention, tiling).run(); }

}  // namespace tir2cl::attention
