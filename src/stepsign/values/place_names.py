"""What airportsdata lacks: Chinese and German names, and which airport is a city's main one."""

# English name, airports with the main one first, other names. An underscore is a space.
_CITIES = """
Beijing PEK,PKX Peking 北京; Shanghai PVG,SHA Schanghai 上海; Guangzhou CAN 广州 廣州
Shenzhen SZX 深圳; Chengdu TFU,CTU 成都; Chongqing CKG 重庆 重慶; Hangzhou HGH 杭州
Xi'an XIY Xian 西安; Kunming KMG 昆明; Nanjing NKG 南京; Wuhan WUH 武汉 武漢
Xiamen XMN 厦门 廈門; Changsha CSX 长沙 長沙; Qingdao TAO 青岛 青島; Tianjin TSN 天津
Zhengzhou CGO 郑州 鄭州; Dalian DLC 大连 大連; Shenyang SHE 沈阳 瀋陽; Harbin HRB 哈尔滨 哈爾濱
Changchun CGQ 长春 長春; Jinan TNA 济南 濟南; Fuzhou FOC 福州; Haikou HAK 海口
Sanya SYX 三亚 三亞; Urumqi URC 乌鲁木齐 烏魯木齊; Guiyang KWE 贵阳 貴陽; Nanning NNG 南宁 南寧
Guilin KWL 桂林; Lanzhou LHW 兰州 蘭州; Taiyuan TYN 太原; Hefei HFE 合肥; Nanchang KHN 南昌
Ningbo NGB 宁波 寧波; Wenzhou WNZ 温州 溫州; Wuxi WUX 无锡 無錫; Zhuhai ZUH 珠海
Shijiazhuang SJW 石家庄 石家莊; Hohhot HET 呼和浩特; Lhasa LXA 拉萨 拉薩; Xining XNN 西宁 西寧
Yinchuan INC 银川 銀川; Yantai YNT 烟台 煙台 煙臺; Baotou BAV 包头 包頭; Tangshan TVS 唐山
Hong_Kong HKG Hongkong 香港; Macau MFM Macao 澳门 澳門; Taipei TPE,TSA Taipeh 台北 臺北
Kaohsiung KHH 高雄; Taichung RMQ 台中 臺中; Tainan TNN 台南 臺南; Hualien HUN 花莲 花蓮
Kinmen KNH 金门 金門; Taitung TTT 台东 台東 臺東; Penghu MZG 澎湖
Tokyo HND,NRT Tokio 东京 東京; Osaka KIX,ITM 大阪; Nagoya NGO 名古屋; Fukuoka FUK 福冈 福岡
Sapporo CTS 札幌; Okinawa OKA 冲绳 沖繩; Seoul ICN,GMP 首尔 首爾; Busan PUS 釜山
Singapore SIN Singapur 新加坡; Bangkok BKK,DMK 曼谷; Kuala_Lumpur KUL 吉隆坡
Jakarta CGK,HLP 雅加达 雅加達; Manila MNL 马尼拉 馬尼拉; Hanoi HAN 河内 河內
Ho_Chi_Minh_City SGN Saigon Ho_Chi_Minh Ho-Chi-Minh-Stadt 胡志明; Mumbai BOM Bombay 孟买 孟買
Delhi DEL New_Delhi Neu-Delhi 新德里 德里; Bengaluru BLR Bangalore 班加罗尔 班加羅爾
Dubai DXB,DWC 迪拜 杜拜; Doha DOH 多哈 杜哈; Abu_Dhabi AUH 阿布扎比 阿布達比
Istanbul IST,SAW 伊斯坦布尔 伊斯坦堡; Tel_Aviv TLV 特拉维夫 特拉維夫; Cairo CAI Kairo 开罗 開羅
Johannesburg JNB 约翰内斯堡 約翰尼斯堡; Cape_Town CPT Kapstadt 开普敦 開普敦
Sydney SYD 悉尼 雪梨; Melbourne MEL 墨尔本 墨爾本; Perth PER 珀斯 伯斯; Auckland AKL
Berlin BER 柏林; Frankfurt FRA Frankfurt_am_Main 法兰克福 法蘭克福; Hamburg HAM 汉堡 漢堡
Munich MUC München Muenchen 慕尼黑; Cologne CGN Köln Koeln Bonn 科隆
Stuttgart STR 斯图加特 斯圖加特
Düsseldorf DUS Duesseldorf 杜塞尔多夫 杜塞道夫; Hanover HAJ Hannover 汉诺威 漢諾威
Nuremberg NUE Nürnberg Nuernberg 纽伦堡 紐倫堡; Leipzig LEJ 莱比锡 萊比錫; Bremen BRE 不来梅 不來梅
Dresden DRS 德累斯顿 德勒斯登; Vienna VIE Wien 维也纳 維也納; Salzburg SZG 萨尔茨堡 薩爾斯堡
Zurich ZRH Zuerich 苏黎世 蘇黎世; Geneva GVA Genf 日内瓦 日內瓦; Basel BSL 巴塞尔 巴塞爾
London LHR,LGW,STN,LTN,LCY 伦敦 倫敦; Manchester MAN 曼彻斯特 曼徹斯特; Edinburgh EDI 爱丁堡 愛丁堡
Dublin DUB 都柏林; Paris CDG,ORY 巴黎; Lyon LYS 里昂; Amsterdam AMS 阿姆斯特丹
Brussels BRU Brüssel Bruessel 布鲁塞尔 布魯塞爾; Luxembourg LUX Luxemburg 卢森堡 盧森堡
Madrid MAD 马德里 馬德里; Barcelona BCN 巴塞罗那 巴塞隆納; Lisbon LIS Lissabon 里斯本
Rome FCO,CIA Rom 罗马 羅馬; Milan MXP,LIN,BGY Mailand 米兰 米蘭; Venice VCE Venedig 威尼斯
Athens ATH Athen 雅典; Prague PRG Prag 布拉格; Warsaw WAW Warschau 华沙 華沙
Budapest BUD 布达佩斯 布達佩斯; Copenhagen CPH Kopenhagen 哥本哈根; Oslo OSL 奥斯陆 奧斯陸
Stockholm ARN,BMA 斯德哥尔摩 斯德哥爾摩; Helsinki HEL 赫尔辛基 赫爾辛基
Moscow SVO,DME,VKO Moskau 莫斯科
New_York JFK,EWR,LGA New_York_City NYC 纽约 紐約; Los_Angeles LAX 洛杉矶 洛杉磯
San_Francisco SFO 旧金山 舊金山; Chicago ORD,MDW 芝加哥; Boston BOS 波士顿 波士頓
Washington IAD,DCA Washington_DC 华盛顿 華盛頓; Seattle SEA 西雅图 西雅圖; Miami MIA 迈阿密 邁阿密
Dallas DFW,DAL 达拉斯 達拉斯; Houston IAH,HOU 休斯顿 休士頓; Atlanta ATL 亚特兰大 亞特蘭大
Denver DEN 丹佛; Las_Vegas LAS 拉斯维加斯 拉斯維加斯; Detroit DTW 底特律; Austin AUS 奥斯汀 奧斯汀
Philadelphia PHL 费城 費城; Pittsburgh PIT 匹兹堡 匹茲堡; Phoenix PHX; San_Diego SAN; Orlando MCO
Honolulu HNL 檀香山; Toronto YYZ,YTZ 多伦多 多倫多; Vancouver YVR 温哥华 溫哥華
Montreal YUL 蒙特利尔 蒙特婁; Mexico_City MEX Mexiko-Stadt 墨西哥城; Sao_Paulo GRU,CGH 圣保罗 聖保羅
Rio_de_Janeiro GIG,SDU 里约热内卢 里約熱內盧; Buenos_Aires EZE,AEP 布宜诺斯艾利斯 布宜諾斯艾利斯
"""

_AIRPORTS = """
PEK 首都 Beijing_Capital; PKX Daxing 大兴 大興; PVG Pudong 浦东 浦東; SHA Hongqiao 虹桥 虹橋
CAN Baiyun 白云 白雲; SZX Bao'an 宝安 寶安; TFU Tianfu 天府; CTU Shuangliu 双流 雙流
HGH Xiaoshan 萧山 蕭山; XIY 咸阳 咸陽; NKG Lukou 禄口 祿口; TPE Taoyuan 桃园 桃園
TSA Songshan 松山; KHH 小港; HND Haneda 羽田; NRT Narita 成田; KIX Kansai 关西 關西; ITM Itami 伊丹
ICN Incheon 仁川; GMP Gimpo 金浦; SIN Changi 樟宜; LHR Heathrow 希思罗 希斯洛; LGW Gatwick
STN Stansted; LTN Luton; CDG Charles_de_Gaulle 戴高乐 戴高樂; ORY Orly; AMS Schiphol 史基浦
FCO Fiumicino; MXP Malpensa; LIN Linate; JFK 肯尼迪 甘迺迪; EWR Newark; LGA LaGuardia
ORD O'Hare; IAD Dulles
"""


def _rows(table: str) -> list[list[str]]:
    rows = table.strip().replace("\n", ";").split(";")
    return [[word.replace("_", " ") for word in row.split()] for row in rows]


CITY_AIRPORTS = {city: tuple(codes.split(",")) for city, codes, *_ in _rows(_CITIES)}
CITY_NAMES = {name: city for city, _, *names in _rows(_CITIES) for name in (city, *names)}
AIRPORT_NAMES = {name: code for code, *names in _rows(_AIRPORTS) for name in names}
