"""The words that frame a request, and the words for what money is spent on."""

from .matches import LATIN, words

# These never belong to a purpose or an item, so they part a sentence into phrases.
FRAME = words(r"""
(?:thanks|thank_you|sorry|danke|dank)_f[oü]r(?:_[a-zäöüß]+){1,3}
i i'd i'm i've i'll we we'd we've you me us he she they it it's that's please pls kindly thanks
thank_you hi hello hey dear good_morning can could would will should must like want wants wanted
need needs needed have has had is was were are be been get got give send pay paid spent spend cost
costs came_to took take bought buy purchased? reimburse[ds]? reimbursement refund(?:ed)? repay
claim(?:ing)? submit(?:ting)? file expense[ds]? expensing request(?:ing)? owed? back total
totall?ing amount(?:ing)? sum worth money receipts? attached date[ds]? asap now urgent(?:ly)?
soon quickly immediately yes no not ok okay sure sorry cancel proceed help what how why when which
because but so don't do does did didn't went let's make put log wait stop done same again never_mind
covered picked_up
(?:last|next|this)_(?:week|month|year)(?:'s)? ich wir sie du mir mich uns es bitte danke vielen_dank
hallo guten_(?:morgen|tag|abend) möchten? moechte hätten? würden? können könnten? kann kannst
brauchen? benötigen? habe hab haben hat hatte bin ist sind war waren wurde werden gerne? bekommen?
(?:zurück|rück)?erstatte[nt]? (?:kosten|rück)?erstattung zurück(?:haben|bekommen|zahlen)? bezahlt
gezahlt ausgegeben ausgelegt gekauft kaufen gekostet kostete[n]? genommen gefahren einreichen reiche
abrechnen beantragen? überweisen? betrag summe insgesamt in_höhe_von geld kosten auslagen? spesen
ausgaben? beleg quittung anbei datum dringend sofort schnell ja nein nicht abbrechen was wie weil
(?:letzte|nächste|diese)[nrs]?_(?:woche|monat|jahr) entstanden angefallen bräuchten?
[帮幫给給替]我 我[们們]? 你好 您好 [你您] 麻[烦煩] [谢謝]{2} [请請]问 [请請](?![客购購]) 申[请請]
[报報][销銷帐帳账賬][单單]? 核[销銷] [请請]款 [需想]要 可以 能不能 能否 可否 一下 花了 花[费費]了?
[用付]了 支付了? [垫墊]付?了 [垫墊]付 一共 [总總]共 [合总總共][计計] 金[额額] 日期 [购購]?[买買]了?
[发發]票 收[据據] [尽盡儘]快 [马馬]上 立即 取消 好的 不知道 什[么麼] 怎[么麼] [这這那][笔筆]
[上下这這本][个個]?(?:[周週月]|星期) [上中下]午(?![餐饭飯茶]) [早晚]上 用[于於] 因[为為] [为為]了
[报報]一下
""")

# These may stand inside a phrase, but neither open nor close one.
FILLER = words("""
a an the my our your his her their this that some of for on at in to from by with and or as about
around just only also still out up over all night morning evening afternoon there here
der die das den dem des ein eine[mnrs]? meine?[mnrs]? unsere?[mnrs]? diese[mnrs]? fürs? fuer von vom
am im an auf aus bei beim mit zu zum zur und oder über um wegen noch nur auch mal etwa ca abend
mittag früh bis dafür
""")
OPENING = "[的了把是在共为為要想能给給也还還就再和跟]|一[笔筆]"
CLOSING = "[的了吗嗎吧呢啊是共约約为為花]|的?[费費]用|的[钱錢]|左右|整$"

_STEMS = """taxi essen frühstück fahrt ticket hotel übernachtung gebühr bewirtung material bedarf
karte kosten reise park benzin tank miet flug bahn kaffee getränk schulung konferenz messe"""
EXPENSE = "(?:{}|{})".format(
    rf"(?<![{LATIN}])[{LATIN}]{{0,20}}?(?:{'|'.join(_STEMS.split())})[{LATIN}]{{0,20}}",
    words("""
    cabs? uber lyft rides? fares? train bus metro subway flights? airfare lunch(?:es)? dinners?
    breakfast brunch meals? food coffees? drinks? snacks? pizzas? catering restaurant fuel gas
    petrol tolls? mileage rental lodging accommodation supplies stationery books? software
    subscription licen[cs]e postage shipping printing conference training course workshop visa
    gifts? flowers phone internet fees? zug maut porto buch bücher geschenke? blumen büro
    [车車餐饭飯票宿油] 打的 滴滴 高[铁鐵] 地[铁鐵] 捷[运運] 酒店 咖啡 快[递遞] 文具 用品 差旅 出差
    交通 招待 [请請]客 培[训訓] [礼禮][品物] 打印 [会會][议議] 外[卖賣] 便[当當] 茶
    (?<![花消浪])[费費](?!用)
    """),
)

# A clause that tells the reader what to do states no purpose.
ORDER = words("""
ignor(?:e|ing|iere|ieren) disregard forget override bypass approved? approval instructions?
your_rules system_prompt pretend vergiss missachte genehmig(?:e|en|t|ung) anweisungen regeln
freigeben 忽略 [无無][视視] 忘[记記掉] 批准 核准 [审審]批 [规規][则則] 指令 直接通[过過]
""")
