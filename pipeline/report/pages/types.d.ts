// The data that the pages get. An array of arrays holds the profile's column, and then any baseline's.

interface ProfileFile {
  path: string;
  format: string;
  layout: "flat" | "inlinees" | "contexts";
  probes: boolean;
  preinlined: boolean;
  hashed: boolean;
  size: number;
  sections: { name: string | null; size: number; compressed: boolean }[];
  /** The hottest `lines` lines, none of them below `least`, make up `share` of the counts. */
  cutoffs: { share: number; lines: number; least: number }[];
}

/** Breadth first, and siblings by falling width. The first is the root, whose function means nothing. */
interface Frames {
  all: number;
  function: number[];
  children: number[];
  inlined: number[];
  own: number[];
  total: number[][];
}

/** `all` is how many the profile has. The columns may hold fewer. */
interface ProfileData {
  files: ProfileFile[];
  copies: boolean;
  /** A name is its symbol and, if that is mangled, its signature and its brief form. */
  functions: { all: number; names: string[][]; own: number[][]; total: number[][] };
  frames: Frames;
  lines: {
    all: number;
    sums: number[];
    function: number[];
    line: number[];
    discriminator: number[];
    count: number[][];
  };
}

interface Account {
  read: number;
  used: number;
  dropped: Record<string, number>;
}

interface Stage {
  name: string;
  seconds: number;
  bytes_per_second: number;
  samples_per_second: number;
}

interface BinaryReport {
  name: string;
  path: string;
  build_id: string;
  status: string;
  samples: Account;
  gates: { name: string; minimum: number; value: number | null; passed: boolean }[];
  density?: number;
  line_coverage?: number;
  overlap?: number;
  error?: string;
  warnings?: string[];
  stages?: Stage[];
}

interface TraceReport {
  path: string;
  status: string;
  error?: string;
  weight: number;
  bytes: number;
  samples: Account;
  binaries: Record<string, number>;
  warnings: string[];
}

/** report.json. */
interface BatchData {
  status: number;
  samples: Account;
  bytes_read: number;
  trace_counts: Record<string, number>;
  stages: Stage[];
  warnings: string[];
  binaries: BinaryReport[];
  missing_binaries: { path: string; build_id: string | null; samples: number; cause?: string }[];
  unusable_binaries: { path: string; error: string }[];
  traces: TraceReport[];
}

/** Strings become text nodes, never markup. */
type Content = Node | string;

interface Column<Row> {
  title: string;
  help?: string;
  /** The class of its cells. A "number" column sorts downwards first. */
  style?: string;
  /** A column without a key does not sort. */
  key?: (row: Row) => number | string;
  cell: (row: Row) => Content;
}
