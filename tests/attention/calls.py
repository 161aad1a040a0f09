"""Valid arguments for TVM's attention kernels, and what plain attention gives for them in float64."""

import numpy as np

PAGE = 16
SCALARS = {"causal": 1, "rotary_mode": 0, "rope_scale": 1.0, "rope_theta": 1e4, "sm_scale": 0.25}


def offsets(lengths):
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


class Call:
    """Sequences with `rows` queries and `keys` keys each. `params` are those of the function's plan.

    Keys lie in shuffled pages if the function has any. Its window then keeps 3 keys, and has dropped the next 5.
    """

    def __init__(self, params, rows, keys, **scalars):
        self.random = np.random.default_rng(0)
        self.params = {param["name"]: param for param in params}
        self.rows, self.keys, count = offsets(rows), offsets(keys), len(rows)
        self.q = self.floats("q" if "q" in self.params else "Q", sum(rows))
        trees = [(row, self.random.integers(row, count) + 1) for count in rows for row in range(count)]
        self.values = {
            "q": self.q,
            "Q": self.q,
            "q_indptr": self.rows,
            "kv_indptr": self.keys,
            "q_rope_position": self.random.integers(0, 50, sum(rows), np.int32),
            "k_rope_pos_offset": self.random.integers(0, 50, count, np.int32),
            **dict.fromkeys(["mn_indptr", "tree_order_indptr"], self.rows),
            **dict.fromkeys(["mask", "tree_order"], np.array(trees, np.int32).reshape(-1, 2)),
            **SCALARS,
            **scalars,
        }
        if "pages" in self.params:
            self.fill_pages(np.array(keys))
        else:
            self.k, self.v = self.floats("k", sum(keys)), self.floats("v", sum(keys))
            self.values |= {"k": self.k, "v": self.v}

    def floats(self, name, count):
        param = self.params[name]
        return self.random.uniform(-2, 2, (count, *param["shape"][1:])).astype(param["dtype"])

    def fill_pages(self, keys):
        has_window = len(self.params["length_info"]["shape"]) == 2
        sinks = np.minimum(keys, 3) * has_window
        dropped = 5 * (keys > 0) * has_window
        counts = -(-(keys + dropped) // PAGE)
        starts, table = offsets(counts), self.random.permutation(sum(counts)).astype(np.int32)
        pages = self.floats("pages", len(table))
        last = (keys + dropped - 1) % PAGE + 1
        self.values |= {
            "pages": pages,
            **dict.fromkeys(["page_indptr", "page_table_indptr"], starts),
            **dict.fromkeys(["page_values", "page_table_values"], table),
            "length_info": np.array([last, sinks + dropped, sinks] if has_window else last, np.int32),
        }
        slots = np.concatenate(
            [
                start * PAGE + np.delete(np.arange(count + gap), slice(sink, sink + gap))
                for start, count, sink, gap in zip(starts[:-1], keys, sinks, dropped, strict=True)
            ]
        )
        if pages.ndim == 5:
            self.k, self.v = (pages[table[slots // PAGE], side, :, slots % PAGE] for side in (0, 1))

    def flags(self, folder):
        for name in self.params.keys() & self.values.keys():
            value = self.values[name]
            if isinstance(value, np.ndarray):
                np.save(folder / f"{name}.npy", value)
                value = f"{folder}/{name}.npy"
            yield f"--in={name}={value}"

    def expected(self):
        """The outputs and the logarithms, with no rotary embedding. They are NaN for a row that has no keys."""
        heads = self.q.shape[1]
        output, lse = np.full((*self.q.shape[:2], self.v.shape[2]), np.nan), np.full(self.q.shape[:2], np.nan)
        for i in np.flatnonzero(np.diff(self.keys)):
            rows, keys = slice(*self.rows[i : i + 2]), slice(*self.keys[i : i + 2])
            k, v = (np.repeat(x[keys], heads // x.shape[1], 1).astype(np.float64) for x in (self.k, self.v))
            for head in range(heads):
                weights = np.exp(self.q[rows, head] @ k[:, head].T * self.values["sm_scale"])
                if self.values["causal"]:
                    weights = np.tril(weights, weights.shape[1] - weights.shape[0])
                output[rows, head] = weights @ v[:, head] / weights.sum(1, keepdims=True)
                lse[rows, head] = np.log2(weights.sum(1))
        return output, lse
