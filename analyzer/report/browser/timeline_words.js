
// Says what is at a place of a timeline. Each description is a title and a list of [label, value].
const MOST_FRAMES = 10;

function rowName(data, index) {
  const { rank, thread, stream } = data.rows[index];
  return `rank ${rank}${stream ? `, ${stream}` : data.hasThreads ? `, thread ${thread}` : ""}`;
}

// With the microsecond at least, and finer for a short span.
function spanText(from, to) {
  const step = Math.min((to - from) / 50, 1e3);
  return `${momentText(from, step)} to ${momentText(to, step)} (${durationText(to - from)})`;
}

function transferFact(data, rank, { kind, peer, bytes }) {
  const size = bytes < 1024 ? sizeText(bytes) : `${sizeText(bytes)} (${bytes} bytes)`;
  if (kind === SEND) return ["Sends", `${size} to rank ${rank + peer}`];
  if (kind === RECEIVE) return ["Receives", `${size} from rank ${rank + peer}`];
  if (kind === PROBE) return ["Finds", `a message from rank ${rank + peer}`];
  if (kind === DEVICE) return ["Size", size];
  if (kind === FILE) return ["File", `${data.texts[peer]}, ${size}`];
  return [kind === COLLECTIVE ? "Size" : "Accesses", peer >= 0 ? `${size}, root is rank ${peer}` : size];
}

function arrivalFacts(data, index, event) {
  const row = data.rows[index], from = row.from[event], to = row.to[event], collective = data.collectives[row.collective[event]];
  const late = (rank, time) => `rank ${rank}, at ${momentText(time, Math.min((to - from) / 50, 1e3))}` +
                               (time > from ? `, ${durationText(time - from)} after this rank` : "");
  if (collective)
    return [...(collective.to === undefined ? [] : [[`On all ${collective.members} ranks`, spanText(collective.from, collective.to)]]),
            ["Arrived last", late(collective.lastRank, collective.lastEntry)]];
  const last = data.messagesWithin(to, to, message => message.receiver === index && message.to === to).pop();
  return last ? [["Last sender", late(last.senderRank, last.from)]] : [];
}

function pathFacts(data, label, path) {
  const frames = data.pathOf(path);
  if (frames.length > MOST_FRAMES) frames.splice(2, frames.length - MOST_FRAMES + 1, "\u2026");
  return frames.length ? [[label, frames.join("\n")]] : [];
}

// The events of a row that are the pieces of one burst, as the first and the last; null if some are not held.
function wholeBurst(data, row, event) {
  let first = event, last = event;
  for (; data.shapes[row.shape[first]].flags & PIECE_CONTINUES; first--) if (row.to[first - 1] !== row.from[first]) return null;
  for (; data.shapes[row.shape[last]].flags & PIECE_IS_CONTINUED; last++) if (row.from[last + 1] !== row.to[last]) return null;
  return [first, last];
}

function burstFacts(data, row, event) {
  const { activity, path, flags } = data.shapes[row.shape[event]], burst = wholeBurst(data, row, event), facts = [];
  if (burst) facts.push(["Time", spanText(row.from[burst[0]], row.to[burst[1]])]);
  facts.push(["Phase", activity.phase ? data.legends[BY_PHASE][activity.entries[BY_PHASE]][0].replace("phase ", "") : "none"]);
  const doubt = activity.isGuess ? " (guessed from its phase, as the burst has no sample)" : "";
  if (activity.name) facts.push(["Function", activity.name + doubt]);
  if (flags) facts.push(["In it, by samples", spanText(row.from[event], row.to[event])]);
  const next = burst && row.from[burst[1] + 1] === row.to[burst[1]] && data.shapes[row.shape[burst[1] + 1]];
  if (next && next.activity.kind !== COMPUTE)
    facts.push(["Ends at", [next.activity.name || KIND_NAMES[next.activity.kind], ...data.pathOf(next.path).slice(-1)].join(" in ")]);
  return [...facts, ...pathFacts(data, "Call path", path)];
}

function launchFacts(data, row, event) {
  const launch = data.launchOf(row, event), start = row.from[event];
  if (!launch) return [];
  const who = [launch.call, data.hasThreads || launch.thread ? `thread ${launch.thread}` : ""].filter(Boolean).join(" on ");
  const when = momentText(launch.time, Math.min((row.to[event] - start) / 50, 1e3));
  const queued = launch.time < start ? `, ${durationText(start - launch.time)} before it began` : "";
  return [["Launched", `${who && `by ${who}, `}at ${when}${queued}`]];
}

function describeWork(data, index, event) {
  const row = data.rows[index], { activity, path, transfers } = data.shapes[row.shape[event]];
  return [`${activity.name || KIND_NAMES[activity.kind]} on ${rowName(data, index)}`, [
    [KIND_NAMES[activity.kind], spanText(row.from[event], row.to[event])],
    ...transfers.filter(({ kind }) => kind === DEVICE).map(transfer => transferFact(data, row.rank, transfer)),
    ...(row.device ? [["Device", row.device]] : []),
    ...(row.level ? [["Overlaps", "earlier work of its stream"]] : []),
    ...launchFacts(data, row, event),
    ...pathFacts(data, "Call path", path)]];
}

function describeEvent(data, index, event) {
  const row = data.rows[index], { activity, path, calls, transfers, transferCount } = data.shapes[row.shape[event]];
  if (row.stream) return describeWork(data, index, event);
  if (activity.kind === COMPUTE) return [`Computation on ${rowName(data, index)}`, burstFacts(data, row, event)];
  return [`${activity.name || KIND_NAMES[activity.kind]} on ${rowName(data, index)}`, [
    ["Time", spanText(row.from[event], row.to[event])],
    ...(activity.kind === DEVICE_WAIT ? [["Waits for", "the device"]] : []),
    ...(calls > 1 ? [["Merges", plural(calls, "call")]] : []),
    ...transfers.map(transfer => transferFact(data, row.rank, transfer)),
    ...(transferCount > transfers.length ? [["And", `${transferCount - transfers.length} more`]] : []),
    ...arrivalFacts(data, index, event),
    ...pathFacts(data, "Call path", path)]];
}

function describeSlice(data, index, slice, colouring) {
  const { parts, partStarts } = data.rows[index], shares = new Map();
  for (let i = partStarts[slice]; i < partStarts[slice + 1]; i += 2) {
    const [name] = data.legends[colouring][data.activities[parts[i + 1]].entries[colouring]];
    shares.set(name, (shares.get(name) || 0) + parts[i]);
  }
  return [`Sums of ${rowName(data, index)}`, [
    ["Time", spanText(data.bounds[slice], data.bounds[slice + 1])],
    ...[...shares].sort((a, b) => b[1] - a[1]).map(([name, share]) => [`${share}%`, name])]];
}

function describeMessage(data, { from, to, sender, receiver, bytes }) {
  return [`Message from ${rowName(data, sender)} to ${rowName(data, receiver)}`, [["Time", spanText(from, to)], ["Size", sizeText(bytes)]]];
}

// What the picture shows, and how exactly.
function describePicture(picture) {
  const { data, from, to, summed, rows } = picture, ranks = new Set(rows.map(row => data.rows[row].rank)).size;
  const sentences = [`${spanText(from, to)}, ${plural(ranks, "rank")}.`];
  if (summed.length) {
    const ends = [summed[0][0], summed[summed.length - 1][1] - 1].map(time => data.sliceAt(time));
    const longest = Math.max(...data.bounds.slice(ends[0], ends[1] + 1).map((bound, i) => data.bounds[ends[0] + i + 1] - bound));
    sentences.push(`Summed over slices of up to ${durationText(longest)}, as the file has ` +
                   `${data.held.length ? "every event only in a few stretches" : "no room for single events"}. ` +
                   "What ran in a slice shares its height.");
  } else if (picture.crowded > 0.05 || picture.events > 2 * picture.columns * rows.length) {
    sentences.push(`Of ${plural(picture.events, "event")}, those within one pixel are summed, and share its height.`);
  } else {
    sentences.push(`${plural(picture.events, "event")}, each at its own time.`);
  }
  if (picture.rowsPerLane > 1) sentences.push(`Each line sums ${picture.rowsPerLane} rows; choose fewer ranks to see each.`);
  return [...sentences, ...picture.notes].join(" ");
}
