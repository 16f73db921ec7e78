"""The parts of a Chinese address, in simplified script. Every repeat is bounded."""

import re

from spansieve.redact.chinese.cues import longest_of
from spansieve.redact.chinese.model import HAN

_ROADS = "路 街 街道 道 巷 弄 胡同"
_ESTATES = """
    小区 社区 花园 家园 花苑 公寓 大厦 大楼 新村 山庄 别墅 公馆 科技园 工业园 工业区 产业园 软件园 邨
"""
# These end too many other words to count unless a building's number follows.
_VAGUE_ESTATES = "广场 中心 宿舍 园区 校区 大学 学院 国际 苑 园 城 湾 府 庭 阁 里 SOHO"
_VILLAGES = "村 屯 庄 寨 嘎查"
_DISTRICTS = "省 市 自治州 区 县 旗 镇 乡"
# Everyday words that end like a road, an estate or a village.
_FALSE_FRIENDS = """
    线路 链路 电路 思路 走路 回路 套路 网路 短路 铁路 道路 通路 多路 知道 通道 频道 管道 信道 渠道 报道 味道
    赛道 轨道 难道 跑道 车道 磁道 声道 隧道 说道 一道 逛街 这里 那里 哪里 家里 公里 表里 群里 农村 乡村
    数据中心
"""
FALSE_FRIENDS = tuple(_FALSE_FRIENDS.split())

_ROAD = longest_of(_ROADS.split())
_ESTATE = longest_of(_ESTATES.split())
_ANY_ESTATE = longest_of(f"{_ESTATES} {_VAGUE_ESTATES}".split())
_VILLAGE = longest_of(_VILLAGES.split())
_NUMBER = r"(?:[A-Za-z]?\d{1,5}[A-Za-z]?(?:[-之]\d{1,4}){0,2}|[零〇一二三四五六七八九十百]{1,5}|[A-Za-z])"
_BUILDING = "(?:号楼|号院|栋|幢|座|单元)"
_DOOR = "号(?![线口])"
_PART = (
    rf"[东西南北第附]? ?{_NUMBER} ?"
    rf"(?:{_BUILDING}|{_DOOR}|[楼层室房户期区段巷弄组队社邻门铺F])(?:之\d{{1,3}})?"
)
_ROOM = r"[A-Z]?\d{1,4}(?:-\d{1,4}){0,2}[A-Z]?(?![\d:年月日点元个件]|\.\d)"

# The word that ends a road, an estate or a village, or a building's number.
LANDMARK = re.compile(longest_of(f"{_ROADS} {_ESTATES} {_VAGUE_ESTATES} {_VILLAGES} 号楼 栋 幢 座 单元".split()))
NUMBERED = re.compile(
    rf"(?:{_ROAD}|里)[东西南北中]?(?:{_NUMBER}?[段条])? ?[甲乙丙]?{_NUMBER} ?(?:{_DOOR}|(?<=\d)弄|巷)"
    rf"|(?:{_ROAD}|{_ANY_ESTATE})[东西南北]?(?: ?{_NUMBER}?[期区])? ?"
    rf"(?:(?![一二三四五六七八九十]座){_NUMBER} ?{_BUILDING}|\d{{1,4}}[楼室]|\d{{1,3}}-\d{{1,2}}-\d{{3,4}})"
    rf"|(?:{_VILLAGE}|社区) ?{_NUMBER} ?[组队社号]"
)
NAMED = re.compile(f"(?:{_ROAD}|{_ESTATE}|村)(?<![公干][路道])(?![由径线程段理德具歉民委])")
FLAT = re.compile(rf"(?<=[\dA-Z]){_BUILDING} ?\d{{1,4}}(?:单元|[楼层室]|(?<=\d{{3}})(?![\d元]))")
TAIL = re.compile(
    rf"(?:[ ,-]?{_PART}|(?<=号)(?:[楼院]|[之-]\d{{1,3}}(?!\d))|(?<=[楼层栋幢座元室]) ?{_ROOM}"
    rf"| ?(?:(?![的了是在到和与或请我你他给去有就吗这那哪家])[{HAN}A-Z]){{2,8}}"
    rf"(?:{_ESTATE}|广场|中心|SOHO|{_ANY_ESTATE}(?= ?{_PART}))){{0,12}}"
)
DISTRICT = re.compile(longest_of(_DISTRICTS.split()))
LEVEL = re.compile(f"{DISTRICT.pattern}|{LANDMARK.pattern}")
# Read backwards from a landmark. A space belongs to the address only between two levels.
RUN_BACKWARDS = re.compile(rf"(?:[{HAN}A-Za-z0-9]| (?=[省市区县镇道京海津庆]))*")
_LABEL = "(?:[地住]址|住在|家住|[寄送][到至往达])"
CONTEXT = re.compile(f"{DISTRICT.pattern}|{_LABEL}")
LABEL = re.compile(rf"{_LABEL}(?:是|为|在|改成|改为)?[:\s*]{{0,4}}\Z")
# Words of the sentence that leads up to an address.
LEAD_IN = re.compile(
    "[的了是为从去给住寄送我你他她请把离或及与和跟有写填]|.{0,2}[在到于往]|[寄送发迁]?至"
    "|[地住]址|地点|[家居现]住|我家|[改换][成为]|[到送抵]达|[就还]是"
)
