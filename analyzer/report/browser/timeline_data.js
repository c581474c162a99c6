
// Unpacks a run's timeline, which sections/timeline_data.c has packed. Times are nanoseconds from the start of the trace.
// The numbers of kinds and flags are those of results/timeline.h.
const KIND_NAMES = ["Computation", "MPI", "File I/O", "Idle", "Recorder", "Runtime call", "Copy call", "Wait", "Kernel", "Copy", "Memset"];
const COMPUTE = 0, DEVICE_WAIT = 7, KERNEL = 8;
const SEND = 0, RECEIVE = 1, COLLECTIVE = 2, FILE = 4, PROBE = 5, DEVICE = 6, LAUNCH = 7, LISTED_TRANSFERS = 6;
const PIECE_CONTINUES = 1, PIECE_IS_CONTINUED = 2, BY_PHASE = 1, BY_FUNCTION = 2;

class TimelineData {
  constructor(packed) {
    const { span, typical, held, legends, texts, hasMessages, hasLoop, hasWholePath } = packed;
    Object.assign(this, { span, typical, held, legends, texts, hasMessages, hasLoop, hasWholePath, window: packed.window });
    const list = (key, read) => new Numbers(packed[key]).list(read);
    this.activities = list("activities", numbers => ({
      kind: numbers.next(), name: texts[numbers.next()], phase: numbers.next(), isGuess: numbers.next() > 0,
      entries: legends.map(() => numbers.next()),
    }));
    this.paths = [null, ...list("paths", numbers => ({ parent: numbers.next(), text: texts[numbers.next()] }))];
    this.shapes = list("shapes", numbers => this.readShape(numbers));
    this.rows = list("rows", numbers => ({
      rank: numbers.next(), thread: numbers.next(), stream: texts[numbers.next()], device: texts[numbers.next()], level: numbers.next(),
    }));
    this.threadRows = new Map(this.rows.flatMap(({ rank, thread, stream }, index) => (stream ? [] : [[`${rank}.${thread}`, index]])));
    this.hasThreads = this.rows.some(row => row.thread);
    this.readCollectives(new Numbers(packed.collectives));
    this.readSums(new Numbers(packed.slices), new Numbers(packed.sums));
    this.readEvents(new Numbers(packed.events));
    this.readLinks(new Numbers(packed.messages), new Numbers(packed.critical));
  }

  readShape(numbers) {
    const shape = {
      activity: this.activities[numbers.next()], path: numbers.next(), calls: numbers.next(), flags: numbers.next(),
      transferCount: numbers.next(), transfers: [],
    };
    while (shape.transfers.length < Math.min(shape.transferCount, LISTED_TRANSFERS))
      shape.transfers.push({ kind: numbers.next(), peer: numbers.signed(), bytes: numbers.next() });
    return shape;
  }

  readCollectives(numbers) {
    let lastEntry = 0;
    this.collectives = [null].concat(numbers.list(() => {
      const collective = { lastRank: numbers.next(), members: numbers.next(), lastEntry: (lastEntry += numbers.signed()) };
      const before = numbers.next(), after = numbers.next();
      return before ? { ...collective, from: lastEntry - before + 1, to: lastEntry + after } : collective;
    }));
  }

  // A row's `parts` are pairs of a percentage and an activity, and those of slice N begin at `partStarts[N]`.
  readSums(lengths, numbers) {
    this.bounds = [this.span[0]];
    while (lengths.more) this.bounds.push(this.bounds[this.bounds.length - 1] + lengths.next());
    for (const row of this.rows) {
      const parts = [];
      row.partStarts = new Uint32Array(this.bounds.length);
      for (let slice = 1; slice < this.bounds.length; slice++) {
        for (let share = numbers.next(); share; share = numbers.next()) parts.push(share, numbers.next());
        row.partStarts[slice] = parts.length;
      }
      row.parts = Uint32Array.from(parts);
    }
  }

  // A stream has a `launch` time for each event, which is NaN if it is not known.
  readEvents(numbers) {
    for (const row of this.rows) {
      const count = numbers.next();
      const from = new Float64Array(count), to = new Float64Array(count);
      const shape = new Uint32Array(count), collective = new Uint32Array(count);
      const launch = new Float64Array(row.stream ? count : 0).fill(NaN);
      for (let i = 0, end = 0, lastCollective = 0; i < count; i++) {
        const code = numbers.next();
        shape[i] = code >>> 2;
        from[i] = code & 1 ? end + numbers.signed() : end;
        to[i] = end = from[i] + numbers.next();
        if (code & 2 && row.stream) launch[i] = from[i] - numbers.signed();
        else if (code & 2) collective[i] = lastCollective += numbers.signed();
      }
      const longestQueue = launch.reduce((most, time, i) => (from[i] - time > most ? from[i] - time : most), 0);
      Object.assign(row, { from, to, shape, collective, launch, longestQueue });
    }
  }

  readLinks(messages, critical) {
    let time = 0;
    this.messages = messages.list(() => {
      const from = (time += messages.signed()), to = from + messages.signed(), code = messages.next(), other = messages.signed();
      const receiver = code >>> 1, sender = code & 1 ? receiver + other : null; // null if it gets no line
      return { from, to, sender, receiver, senderRank: code & 1 ? this.rows[sender].rank : other, bytes: messages.next() };
    });
    this.sendTimes = Float64Array.from(this.messages, message => message.from);
    this.longestFlight = this.messages.reduce((most, message) => Math.max(most, message.to - message.from), 0);
    time = 0;
    this.critical = critical.list(() => {
      const from = time + critical.signed();
      return { from, to: (time = from + critical.next()), row: critical.next() };
    });
    this.criticalEnds = Float64Array.from(this.critical, stretch => stretch.to);
  }

  // Those that are under way at some time of the span and pass the test; null if there are more than `most`.
  messagesWithin(from, to, passes, most = Infinity) {
    const found = [];
    for (let i = firstAbove(this.sendTimes, from - this.longestFlight - 1); i < this.messages.length && this.sendTimes[i] <= to; i++)
      if (this.messages[i].to >= from && passes(this.messages[i]) && found.push(this.messages[i]) > most) return null;
    return found;
  }

  // The call that launched an event of a stream: its name, time and thread, and that thread's row if it has one. Null if it is not known.
  launchOf(row, event) {
    const transfer = this.shapes[row.shape[event]].transfers.find(({ kind }) => kind === LAUNCH), thread = transfer && transfer.bytes;
    if (!transfer) return null;
    return { call: this.texts[transfer.peer], time: row.launch[event], thread, row: this.threadRows.get(`${row.rank}.${thread}`) };
  }

  // The [row, event] of the work in those rows that is queued at some time of the span; null if there are more than `most`.
  launchesWithin(from, to, rows, most) {
    const found = [];
    for (const index of rows) {
      const row = this.rows[index];
      for (let i = firstAbove(row.from, from - 1); i < row.launch.length && row.from[i] <= to + row.longestQueue; i++)
        if (row.launch[i] <= to && found.push([index, i]) > most) return null;
    }
    return found;
  }

  // Divides the span into the stretches of which every event is held, and the others.
  divide(from, to) {
    const held = [], summed = [];
    for (const [start, end] of this.held) {
      if (end <= from || start >= to) continue;
      if (start > from) summed.push([from, start]);
      held.push([Math.max(from, start), (from = Math.min(end, to))]);
    }
    return { held, summed: from < to ? [...summed, [from, to]] : summed };
  }

  sliceAt(time) {
    return clamp(firstAbove(this.bounds, time) - 1, 0, this.bounds.length - 2);
  }

  pathOf(id) {
    const frames = [];
    for (let node = this.paths[id]; node; node = this.paths[node.parent]) frames.unshift(node.text);
    return frames;
  }

  static of(id) {
    const element = document.getElementById(id);
    return element.data || (element.data = new TimelineData(JSON.parse(element.textContent)));
  }
}
