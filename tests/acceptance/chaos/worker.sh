# A worker that follows the plan in its prompt, and writes what it does and is told to the ledger.
node=$MISSION_NODE
attempt=${MISSION_TOKEN#*.}
attempt=${attempt%%.*}
result="result of $node/$attempt"

record() { echo "$node $attempt $*" >>workers.ledger; }

call() {
    curl -sf -o /dev/null --noproxy '*' -H "Authorization: Bearer $MISSION_TOKEN" -d "$2" \
        "$MISSION_URL/v1/task/$1" || exit
    record acknowledged "$1"
}

submit() { call submit "{\"result\": \"$result\"}"; }

# The lock lasts until the last process of this worker has ended.
exec 9>"locks/$node"
flock -n 9 || record overlapped
record began

prompt=$(cat)
plan=${prompt##*plan=}
plan=${plan%%;*}

# A restart may come before the verdict, so a worker stalls or hangs until it is told of one.
case $plan/$prompt in stall/*"It stalled"* | hang/*"It hung"*) plan=submit ;; esac

case $plan/$attempt in
print/*) echo "$result" ;;
crash/1) record fault vanished; kill -KILL $$ ;;
doomed/*) record fault vanished; exit 1 ;;
stall/*) record fault stalled; trap '' TERM; setsid sleep 600 ;;
hang/*) record fault hung; while sleep 0.5; do echo retrying >&2; done ;;
slow/1)
    for step in 1 2 3 4; do call note "{\"analysis\": \"step $step\"}"; sleep 0.5; done
    submit ;;
held/*)
    until [ -e "released/$node" ]; do echo waiting; sleep 0.3; done
    submit ;;
split/*)
    case $prompt in *"result of "*) submit; exit ;; esac
    call note '{"analysis": "It has two parts."}'
    call decompose '{"children": [{"title": "one", "description": "plan=print;"},
                                  {"title": "two", "description": "plan=submit;"}]}' ;;
*) submit ;;
esac
